// Package e2e runs transcripts against the test cluster, through real kubectl. docs/testing.md lists their commands.
package e2e

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

var (
	cluster *testbed.Cluster
	fixture string
)

func TestMain(m *testing.M) {
	var err error
	if cluster, err = testbed.Connect(); err != nil {
		log.Fatal(err)
	}
	fixture = filepath.Join(cluster.Root, ".cluster", "fixture")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", fixture, "./fixture")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		log.Fatalf("building the fixture: %v\n%s", err, output)
	}
	m.Run()
}

// TestDeveloper needs nothing of ours in the cluster. With E2E_ROLE, the user has that role instead of edit.
func TestDeveloper(t *testing.T) {
	transcripts(t, "developer", cmp.Or(os.Getenv("E2E_ROLE"), "edit"))
}

func transcripts(t *testing.T, folder, role string) {
	testscript.Run(t, testscript.Params{
		Dir: folder, Cmds: commands, RequireUniqueNames: true, TestWork: os.Getenv("E2E_KEEP") != "",
		Setup: func(env *testscript.Env) error { return setUp(env, role) },
	})
}

// setUp gives a transcript a namespace of its own, an empty HOME, and the test cluster's variables.
func setUp(env *testscript.Env, role string) error {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"EPINIO_", "INGRESS", "REGISTRY", "PRIVATE_REGISTRY", "HEROKU_LIKE_", "AUDIT_LOG", "GORACE"} {
			if strings.HasPrefix(name, prefix) {
				env.Setenv(name, value)
			}
		}
	}
	namespace, err := cluster.NewNamespace(context.Background(), strings.TrimPrefix(filepath.Base(env.WorkDir), "script-"), role)
	if err != nil {
		return err
	}
	if os.Getenv("E2E_KEEP") == "" {
		env.Defer(func() { cluster.DeleteNamespace(namespace) })
	}
	home := filepath.Join(env.WorkDir, ".home")
	for name, value := range map[string]string{
		"NS": namespace, "ROLE": role, "ROOT": cluster.Root, "HOME": home,
		"KUBECONFIG": filepath.Join(home, "dev"), "ADMIN_KUBECONFIG": filepath.Join(home, "admin"),
	} {
		env.Setenv(name, value)
	}
	return cmp.Or(
		cluster.WriteKubeconfig(env.Getenv("KUBECONFIG"), "dev", namespace),
		cluster.WriteKubeconfig(env.Getenv("ADMIN_KUBECONFIG"), "admin", namespace))
}
