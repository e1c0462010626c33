//go:build cluster && compat

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// TestCompatibility has this version and the released one take turns. "make test-compat" builds that.
func TestCompatibility(t *testing.T) {
	// released ARGS... runs the released plugin.
	commands["released"] = program("released-epinio")
	t.Run("developer", func(t *testing.T) { transcripts(t, "compat", "edit") })

	t.Run("platform", func(t *testing.T) {
		platform := func(plugin string, args ...string) string {
			admin := filepath.Join(cluster.Root, ".cluster", "admin.kubeconfig")
			output, err := exec.Command(plugin, append([]string{"platform", "--kubeconfig", admin}, args...)...).CombinedOutput()
			if err != nil {
				t.Fatalf("%s platform %s: %v\n%s", plugin, args[0], err, output)
			}
			return string(output)
		}
		platform("released-epinio", "install", "--set", "domain=old.test")
		defer platform("kubectl-epinio", "uninstall")
		before := platform("released-epinio", "show")
		platform("kubectl-epinio", "upgrade") // which adds to the roles
		if after := platform("released-epinio", "show"); after != before {
			t.Errorf("this version has changed the settings from\n%s\nto\n%s", before, after)
		}
		platform("kubectl-epinio", "upgrade", "--set", "httpPort=81")
		platform("released-epinio", "upgrade", "--set", "httpsPort=444")
		settings := platform("kubectl-epinio", "show")
		if !regexp.MustCompile(`(?s)domain +old\.test.*httpPort +81.*httpsPort +444`).MatchString(settings) {
			t.Errorf("a setting was lost:\n%s", settings)
		}
	})
}
