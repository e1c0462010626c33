package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// Each context leads to a closed port of its own on the loopback, so a command's failure tells where it went.
const twoContexts = `
current-context: dev
clusters:
  - {name: dev, cluster: {server: "http://127.0.0.1:1"}}
  - {name: ci, cluster: {server: "http://127.0.0.1:2"}}
contexts:
  - {name: dev, context: {cluster: dev, namespace: mine}}
  - {name: ci, context: {cluster: ci, namespace: other}}
`

const threeEnvironments = `
apps:
  web: {origin: {container: example.com/web:1}}
environments:
  staging: {namespace: stage, context: ci, apps: {web: {name: front}}}
  production: {namespace: prod, protected: true}
  preview: {namespace: previews}
`

func TestWhereACommandGoesAndWhenItAsks(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "config"))
	for path, text := range map[string]string{os.Getenv("KUBECONFIG"): twoContexts, "epinio.yml": threeEnvironments} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const asks = "production, which is a protected environment"
	for line, want := range map[string]string{
		"app history --environment staging": ":2/api/v1/namespaces/stage/",
		"app history --environment=staging": "name%3Dapp-front",

		"app history --environment production": ":1/api/v1/namespaces/prod/",
		"preview list":                         ":1/apis/batch/v1/namespaces/previews/",
		"preview delete p --context ci":        ":2/apis/batch/v1/namespaces/previews/",
		"preview list -n elsewhere":            ":1/apis/batch/v1/namespaces/elsewhere/",

		"app restart --environment production":     asks,
		"app env set A=1 -n prod":                  asks,
		"run -n prod -- rake":                      asks,
		"app promote -n stage --to-namespace prod": asks,
		"app promote --to-environment production":  asks,
		"app restart -n prod --yes":                "connection refused",
		"app restart -n prod --dry-run":            "connection refused",
		"push -n prod --yes":                       "Pass --environment production",
		"render -n prod":                           "Pass --environment production",

		"app promote --environment staging --to-environment production -y":              "prod (context dev)",
		"app promote --environment staging --to-environment production -y --context ci": "prod (context ci)",
	} {
		streams, _, _, errOut := genericiooptions.NewTestIOStreams()
		code := Run(t.Context(), strings.Fields("kubectl-epinio "+line), streams)
		if code == 0 || !strings.Contains(errOut.String(), want) {
			t.Errorf("%s: want %q, got %d: %s", line, want, code, errOut)
		}
	}
}
