package quantity

import (
	"strings"
	"testing"
)

func TestOnlyAmountsThatCanBeComputedWithAreRead(t *testing.T) {
	for text, want := range map[string]bool{
		"512Mi": true, "1.5": true, "1e9": true, "2E": true, "100m": true,
		"1e999999999": false, "1E-999999999": false, "1.e+0100": false, strings.Repeat("9", 100): false, "lots": false,
	} {
		if _, err := Parse(text); (err == nil) != want {
			t.Errorf("%s: got the error %v", text, err)
		}
	}
}
