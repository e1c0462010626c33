// Package quantity reads amounts such as 512Mi that come from users.
package quantity

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Kubernetes computes with every digit of an amount, so 1e999999999 would keep it busy for good.
var huge = regexp.MustCompile(`[\d.][eE][-+]?0*[1-9]\d{2,}|\d{100}`)

// Check refuses a text that has an amount too large to compute with.
func Check(text string) error {
	if huge.MatchString(text) {
		return errors.New("a number has too many digits")
	}
	return nil
}

// Parse is resource.ParseQuantity in bounded time.
func Parse(text string) (resource.Quantity, error) {
	if err := Check(text); err != nil {
		return resource.Quantity{}, err
	}
	return resource.ParseQuantity(text)
}

var leastMemory = resource.MustParse("8Mi")

// IsMemory reports whether text could be a container's memory. "512" and "512m" are amounts too, but of bytes and
// thousandths of bytes.
func IsMemory(text string) bool {
	amount, err := Parse(text)
	return err == nil && amount.Cmp(leastMemory) >= 0
}

// IsLess is false unless both are amounts.
func IsLess(a, b string) bool {
	first, firstErr := Parse(a)
	second, secondErr := Parse(b)
	return firstErr == nil && secondErr == nil && first.Cmp(second) < 0
}
