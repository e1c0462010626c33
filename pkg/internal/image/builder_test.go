package image

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

func TestABuilderIsReadFromItsLabel(t *testing.T) {
	const run = `"images": [{"image": "example.com/run"}], `
	platforms := func(list string) string { return `"lifecycle": {"apis": {"platform": {"supported": [` + list + `]}}}` }
	for want, label := range map[string]string{
		"API 0.10, example.com/run":           run + platforms(`"0.10", "0.9", "0.3"`),
		"API 0.15, example.com/run":           run + platforms(`"0.15", "0.99"`),
		"API 0.7, example.com/old":            `"stack": {"runImage": {"image": "example.com/old"}}, ` + platforms(`"0.7"`),
		"has none of the Platform APIs":       run + platforms(`"0.4"`),
		"names no run image":                  platforms(`"0.15"`),
		"such as ubi/node, need root and are": run + `"extensions": [{"id": "ubi/node"}], ` + platforms(`"0.15"`),
	} {
		var said []string
		found := config{Config: v1.Config{
			Env: []string{"CNB_USER_ID=1001", "CNB_GROUP_ID=1000"}, Labels: map[string]string{builderLabel: "{" + label + "}"},
		}}
		b, err := fromConfig(found, func(event progress.Event) { said = append(said, event.Text) })
		if got := fmt.Sprintf("API %s, %s: %v %s", b.PlatformAPI, b.OwnRunImage, err, said); !strings.Contains(got, want) {
			t.Errorf("want %q, got %s", want, got)
		}
	}
}
