// Package mask keeps secret values out of what is printed.
package mask

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// Hidden stands in for a secret value.
const Hidden = "********"

// All returns the same keys with every value hidden.
func All(values map[string]string) map[string]string {
	masked := make(map[string]string, len(values))
	for key := range values {
		masked[key] = Hidden
	}
	return masked
}

var (
	// Charts keep much under "auth." that is no secret, such as the database's name.
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|auth($|[^.])|private|salt|dsn|cert`)
	userInURL  = regexp.MustCompile(`://[^/\s]*@`)
	// Over HTTP, even a user's name alone may be a token.
	login = regexp.MustCompile(`(https?://)[^/\s]*@|(://)[^/\s:]*:[^/\s]*@`)
)

// LooksSecret guesses by a value's name and shape, where hiding every value would defeat the purpose.
func LooksSecret(name, value string) bool {
	return secretName.MatchString(name) && value != "true" && value != "false" || userInURL.MatchString(value)
}

// Likely hides the values that LooksSecret suspects.
func Likely(values map[string]string) map[string]string {
	masked := maps.Clone(values)
	for key, value := range masked {
		if LooksSecret(key, value) {
			masked[key] = Hidden
		}
	}
	return masked
}

// Quote returns a value as a message may repeat it.
func Quote(name, value string) string {
	if LooksSecret(name, value) {
		return Hidden
	}
	return strconv.Quote(value)
}

// Logins hides the user and password of any URL in a text.
func Logins(text string) string { return login.ReplaceAllString(text, "$1$2"+Hidden+"@") }

// Details hides all of a connection's details but those that cannot be secret.
func Details(details map[string]string) map[string]string {
	masked := maps.Clone(details)
	for key := range masked {
		if !slices.Contains([]string{"type", "host", "port", "database"}, key) {
			masked[key] = Hidden
		}
	}
	return masked
}
