package settings

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestLayers(t *testing.T) {
	s, err := Merge(
		Layer{Source: "cluster", Values: map[string]string{
			"domain": "a.test", "registry": "a.test", "registryPull": "localhost:1", "gateway": "n/g", "storage": "no",
		}},
		Layer{
			Source: "namespace", Values: map[string]string{"registry": "b.test/x\n", "ingressClass": "nginx", "domain": ""},
		})
	if err != nil || s.Domain != "localhost" || s.Registry != "b.test/x" ||
		s.RegistryPull != "" || s.Gateway != "" || s.Storage || s.StorageSize.String() != "5Gi" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestMirrored(t *testing.T) {
	s := Settings{ImageMirror: "mirror.test/hub"}
	for image, want := range map[string]string{
		"registry:3":                  "mirror.test/hub/library/registry:3",
		"docker.io/heroku/builder:24": "mirror.test/hub/heroku/builder:24", "other.test/a": "other.test/a",
	} {
		if got := s.Mirrored(image); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/ops.md")
	for _, key := range Keys() {
		if !strings.Contains(string(page), "`"+key+"`") {
			t.Errorf("docs/ops.md lacks %s: %v", key, err)
		}
	}
}

func TestAPlacementKeepsItsLabelsAsTyped(t *testing.T) {
	s, err := Merge(Layer{Values: map[string]string{
		"appPlacement": "{nodeSelector: {spot: no, pool: 1.10, n: 007}, tolerations: " +
			"[{key: on, value: true, tolerationSeconds: 30}], affinity: null}",
	}})
	if err != nil {
		t.Fatal(err)
	}
	selector, toleration := s.AppPlacement.NodeSelector, s.AppPlacement.Tolerations[0]
	if got := fmt.Sprint(selector, " ", toleration.Key, "=", toleration.Value, " ",
		*toleration.TolerationSeconds); got != "map[n:007 pool:1.10 spot:no] on=true 30" {
		t.Errorf("got %s", got)
	}
}
