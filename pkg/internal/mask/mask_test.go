package mask

import (
	"strings"
	"testing"
)

func TestLooksSecret(t *testing.T) {
	for assignment, want := range map[[2]string]bool{
		{"auth.password", "x"}: true, {"API_KEY", "x"}: true, {"BASIC_AUTH", "x"}: true,
		{"secrets.mail", "x"}: true, {"URL", "redis://:x@host"}: true,
		{"DB", "jdbc:postgresql://db/app?user=app&password=x"}: true, {"DB", "Server=h;Password=x"}: true,
		{"DB", "app:x@tcp(db:3306)/app"}: true, {"CONFIG", `{"token": "x"}`}: true,
		{"IMAGE", "shop:1@sha256:" + strings.Repeat("a", 64)}: false, {"MAIL", "team@example.com"}: false,
		{"auth.database", "shop"}: false, {"auth.usePassword", "true"}: false, {"URL", "https://example.com/@team"}: false,
	} {
		if got := LooksSecret(assignment[0], assignment[1]); got != want {
			t.Errorf("%s: got %t", assignment, got)
		}
	}
}

func TestLogins(t *testing.T) {
	for text, want := range map[string]string{
		"at https://bob:pa^s@s@host/r, twice http://token@host": "at https://********@host/r, twice http://********@host",
		"https://host/r?ref=main&access_token=x":                "https://host/r?ref=main&access_token=********",
		"postgresql://app:x@db/app":                             "postgresql://********@db/app",
		"ssh://git@host/r https://host/a@b":                     "ssh://git@host/r https://host/a@b",
	} {
		if got := Logins(text); got != want {
			t.Errorf("got %s", got)
		}
	}
}
