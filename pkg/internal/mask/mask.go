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
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|auth($|[^.])|private|salt|dsn|cert|webhook`)
	// secretPart is a secret within a value: in a query, a connection string or JSON, in a login that is in no URL,
	// as Go's MySQL driver and Oracle's have it, or a private key.
	secretPart = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|secret|token|key|sig(nature)?|credentials?)"?\s*[=:]` +
		`|^[^\s:/@]+[:/][^\s/]\S*@|PRIVATE KEY|^(bearer|basic) \S+$`)
	secretInQuery = regexp.MustCompile(`(?i)([?&][\w-]*(?:password|pwd|secret|token|key|sig|signature)=)[^&\s"']+`)
	userInURL     = regexp.MustCompile(`://[^/\s]*@`)
	// Over HTTP, even a user's name alone may be a token.
	login = regexp.MustCompile(`(https?://)[^/\s]*@|(://)[^/\s:]*:[^/\s]*@`)
)

// LooksSecret guesses by a value's name and shape, where hiding every value would defeat the purpose.
func LooksSecret(name, value string) bool {
	byName := secretName.MatchString(name) && value != "true" && value != "false"
	return byName || userInURL.MatchString(value) || secretPart.MatchString(value) && !imageByDigest.MatchString(value)
}

var imageByDigest = regexp.MustCompile(`^[^\s@]+@sha256:[0-9a-f]{64}$`)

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

// Logins hides the user and password of any URL in a text, and the secrets in its query.
func Logins(text string) string {
	return secretInQuery.ReplaceAllString(login.ReplaceAllString(text, "$1$2"+Hidden+"@"), "${1}"+Hidden)
}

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
