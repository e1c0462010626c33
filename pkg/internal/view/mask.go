package view

import (
	"maps"
	"regexp"
)

// Masked stands in for a secret value.
const Masked = "********"

// Mask returns the same keys with every value hidden.
func Mask(values map[string]string) map[string]string {
	masked := make(map[string]string, len(values))
	for key := range values {
		masked[key] = Masked
	}
	return masked
}

var (
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|auth|private|salt|dsn|cert`)
	secretURL  = regexp.MustCompile(`://[^/\s]*@`)
)

// LooksSecret guesses, for the one table that is there to show values.
func LooksSecret(name, value string) bool {
	return secretName.MatchString(name) || secretURL.MatchString(value)
}

// MaskLikelySecrets hides the values that LooksSecret suspects.
func MaskLikelySecrets(values map[string]string) map[string]string {
	masked := maps.Clone(values)
	for key, value := range masked {
		if LooksSecret(key, value) {
			masked[key] = Masked
		}
	}
	return masked
}

// MaskLogin hides the user and password of any URL in a text.
func MaskLogin(text string) string { return secretURL.ReplaceAllString(text, "://"+Masked+"@") }

// MaskDetails hides all details but those that cannot be secret.
func MaskDetails(details map[string]string) map[string]string {
	masked := Mask(details)
	for _, key := range []string{"type", "host", "port", "database"} {
		if value, ok := details[key]; ok {
			masked[key] = value
		}
	}
	return masked
}
