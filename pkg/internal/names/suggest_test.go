package names

import "testing"

func TestOnlyACloseWordIsSuggested(t *testing.T) {
	known := []string{"environment", "list", "memory", "restage", "restart", "routes", "set", "size", "storageClass"}
	for word, want := range map[string]string{
		"enviroment": "environment", "env": "environment", "lsit": "list", "siez": "size", "route": "routes",
		"storageclass": "storageClass", "memoryLimit": "memory", "restrat": "restart", "sett": "set", "outes": "routes",
		"volumes": "", "get": "", "replicas": "", "x": "", "": "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
