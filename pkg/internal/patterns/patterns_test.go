package patterns

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheLastLineOfAnyIgnoreFileDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		soup := rapid.SliceOf(rapid.StringMatching(`([!#/ a\\*?\[\]{},^-]|\*\*/|\[:digit:\]){0,12}`)).Draw(t, "lines")
		for _, all := range []List{
			Git(slices.Concat([]string{"b"}, soup, []string{"!a"}), "", ""), Epinio(append(soup, "!a")),
		} {
			_, _ = all.Verdict("a/a/b", false)
			if all.Match("a/a/a", false) {
				t.Fatal("what the last line keeps is ignored")
			}
		}
	})
}

func TestAPatternForAFolderFitsWhatIsInIt(t *testing.T) {
	list := Git([]string{"*.ts", "!src/", "src/generated/"}, "", "")
	for name, want := range map[string][2]bool{
		"a.ts": {true, true}, "src/a.ts": {false, true}, "src/generated/deep/a.js": {true, true}, "src": {false, false},
	} {
		if matched, decided := list.VerdictWithin(name, false); [2]bool{matched, decided} != want {
			t.Errorf("%s: got %v %v, want %v", name, matched, decided, want)
		}
	}
}
