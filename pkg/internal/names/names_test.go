package names

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

// These names are stored in clusters, so the literals here may never change.
func TestDerivedNamesAreFixed(t *testing.T) {
	for got, want := range map[string]string{
		Workload("shop"):             "shop",
		Workload("1337"):             "app-1337-5db1fee4",
		Workload("a.b"):              "a-b-2e7336dc",
		AppRelease("shop"):           "app-shop",
		ServiceRelease("db"):         "svc-db",
		Volume("shop"):               "epinio-source-shop",
		Host("shop", "team"):         "shop-team",
		Repository("static", "t1"):   "t1-static-20a59689",
		Lease(AppRelease("shop")):    "epinio-app-shop",
		Simplify("My Great_App (2)"): "my-great-app-2",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryValidNameGivesValidDistinctNames(t *testing.T) {
	valid := rapid.StringMatching(`[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?(\.[a-z0-9]{1,30})?`)
	rapid.Check(t, func(t *rapid.T) {
		a := valid.Draw(t, "a")
		b := a[:len(a)-1] + rapid.StringMatching(`[a-z0-9]`).Draw(t, "last")
		if err := Check("app", a); err != nil {
			t.Fatal(err)
		}
		for limit, derive := range map[int]func(string) string{63: Workload, 53: AppRelease, 40: ServiceRelease} {
			if name := derive(a); len(name) > limit || len(validation.IsDNS1035Label(name)) > 0 {
				t.Fatalf("%q gives the invalid %q", a, name)
			}
			if a != b && derive(a) == derive(b) {
				t.Fatalf("%q and %q both give %q", a, b, derive(a))
			}
		}
	})
}

func TestCheckRefuses(t *testing.T) {
	for _, name := range []string{
		"", "a_b", "Shop", "-a", "a-", "a..b", "a/b", "a,b=c", strings.Repeat("a", 64), "a\x1b[2J",
	} {
		if err := Check("app", name); err == nil || strings.ContainsRune(err.Error(), 0x1b) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
