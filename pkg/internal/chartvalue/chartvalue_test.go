package chartvalue

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

var declared = Declared{
	"size":         {Type: Quantity, Minimum: "1Gi", Maximum: "20Gi"},
	"servers.port": {Type: Integer, Minimum: "1"}, "on": {Type: Bool},
	"ratio": {Type: Number, Maximum: "0.5"}, "name": {Type: String, Pattern: "[a-z]+|007"}, "extra": {Type: Map},
	"auth.password": {Type: String, Pattern: ".{12,}"},
}

func TestValuesBecomeATypedTree(t *testing.T) {
	typed, err := Parse(declared, map[string]string{
		"size": "20Gi", "servers[1].port": "80", "on": "t", "ratio": "0.5",
		"name": "007", `extra.a\.b`: "007", "extra.n": "7",
	})
	if err != nil {
		t.Fatal(err)
	}
	tree, _ := ParseTree("extra: {kept: 1}")
	err = tree.Set(typed)
	got, _ := json.Marshal(tree)
	const want = `{"extra":{"a.b":"007","kept":1,"n":7},"name":"007","on":true,"ratio":0.5,` +
		`"servers":[null,{"port":80}],"size":"20Gi"}`
	if err != nil ||
		string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWrongValues(t *testing.T) {
	for given, want := range map[string]string{
		"size=1000Mi": "below the minimum of 1Gi", "size=big": "not a quantity",
		"servers.port=1.5": "not a whole number", "on=yes": "neither true nor false",
		"ratio=NaN": "not a number", "ratio=0.51": "above the maximum",
		"name=a1": "does not match", "extra=1": "as a whole", "siez=1": `did you mean "size"`,
		"auth.password=hush": "auth.password: ******** does not match",
	} {
		key, value, _ := strings.Cut(given, "=")
		if _, err := Parse(declared, map[string]string{key: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", given, err)
		}
	}
}

func TestFixes(t *testing.T) {
	tree, err := ParseTree("\ufeffa: {b: 1}\r\nlist: [x]\r\n")
	for key, want := range map[string]bool{
		"a": true, "a.b": true, "a.b.c": true, "a.c": false, "list[3]": true, "other[0]": false,
	} {
		if err != nil || tree.Fixes(key) != want {
			t.Errorf("%s: want %v: %v", key, want, err)
		}
	}
	if _, err := ParseTree("a: 1\na: 2"); err == nil {
		t.Error("a duplicate key is accepted")
	}
}

func TestAValueThatCannotChangeOutlivesATighterRule(t *testing.T) {
	tighter := Declared{
		"size": {Type: Quantity, Maximum: "10Gi", Immutable: true}, "memory": {Type: Quantity, Maximum: "1Gi"},
	}
	fixed := map[string]string{"size": "20Gi", "memory": "2Gi"}
	if _, err := Parse(RelaxedFor(tighter, fixed), fixed); err == nil ||
		err.Error() != `setting memory: "2Gi" is above the maximum of 1Gi` {
		t.Errorf("got %v", err)
	}
}

func TestAKeyThatWasSetIsFixed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := Tree{}
		for _, key := range rapid.SliceOf(rapid.StringMatching(`(a|b|\.|\\\.|\\|\[[0-2]\]|\[|\]){1,6}`)).Draw(t, "keys") {
			if err := tree.Set(Typed{key: 1}); err == nil && !tree.Fixes(key) || err != nil && !fault.Is(err, fault.Invalid) {
				t.Fatalf("%s: got %v, %v", key, tree, err)
			}
		}
	})
}
