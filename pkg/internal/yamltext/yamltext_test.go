package yamltext

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestWhatWouldChokeTheDecoderIsRefused(t *testing.T) {
	var manyKeys strings.Builder
	for i := range mostKeys + 1 {
		fmt.Fprintf(&manyKeys, "k%d: 1\n", i)
	}
	aliases := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 20_000) + "]"
	for want, text := range map[string]string{
		"<nil>": "a: &a [1, 2]\nb: *a\n---\na: 1",
		`line 4: the key "a" is already defined at line 3`:                    "a: 1\n---\n" + strings.Repeat("a: 1\n", 1000),
		"line 1: there are more keys than the limit of 10000":                 manyKeys.String(),
		"line 2: with its aliases written out, it is over the limit of 8 MiB": aliases,
	} {
		if got := fmt.Sprint(Check(text)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEveryCharacterSurvives(t *testing.T) {
	characters := rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\u007f\u0085\u009f\u2028\ufeff\uffff \n\r\t\\\"'#:")))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringOf(characters).Draw(t, "text")
		written, err := Marshal([]string{want})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		if err := yaml.Unmarshal(written, &got); err != nil || got[0] != want {
			t.Fatalf("got %q from %q: %v", got, written, err)
		}
	})
}
