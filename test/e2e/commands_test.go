//go:build cluster

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

var commands = map[string]command{
	"epinio":        program("kubectl", "epinio"),
	"kubectl":       program("kubectl"),
	"helm":          program("helm"),
	"sh":            program("sh", "-ec"),
	"admin":         admin,
	"exits":         exits,
	"eventually":    eventually,
	"capture":       capture,
	"sample":        sample,
	"fixture":       writeFixture,
	"write":         write,
	"buildpack":     buildpack,
	"signal":        signal,
	"line":          line,
	"settings":      settings,
	"namespace":     namespace,
	"get":           get,
	"no-file":       noFile,
	"no-route":      noRoute,
	"no-instance":   noInstance,
	"get-tls":       getTLS,
	"hammer":        hammer,
	"freeport":      freePort,
	"git-server":    gitServer,
	"file-server":   fileServer,
	"silent-server": silentServer,
	"chart-server":  chartServer,
	"copy-image":    copyImage,
	"foreign-image": foreignImage,
	"app-layers":    appLayers,
	"image-files":   imageFiles,
	"image-has":     imageHas,
	"flux-valid":    fluxValid,
	"wrote-nothing": wroteNothing,
	"page":          page,
}

func check(ts *testscript.TestScript, negated bool, err error) {
	if !negated {
		ts.Check(err)
	} else if err == nil {
		ts.Fatalf("unexpected success")
	}
}

func program(name string, first ...string) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		check(ts, negated, ts.Exec(name, slices.Concat(first, args)...))
	}
}

// admin ARGS... is kubectl as the cluster's admin.
func admin(ts *testscript.TestScript, negated bool, args []string) {
	defer ts.Setenv("KUBECONFIG", ts.Getenv("KUBECONFIG"))
	ts.Setenv("KUBECONFIG", ts.Getenv("ADMIN_KUBECONFIG"))
	check(ts, negated, ts.Exec("kubectl", args...))
}

// exits CODE ARGS... runs the plugin, which must exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("kubectl", append([]string{"epinio"}, args[1:]...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got: %v", args[0], err)
	}
}

// eventually PATTERN PROGRAM ARGS... repeats a program until its output matches, or with ! until it succeeds and does
// not.
func eventually(ts *testscript.TestScript, negated bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	ts.Check(testbed.Retry(testbed.HangLimit, 400*time.Millisecond, func() error {
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			return err
		}
		if pattern.MatchString(ts.ReadFile("stdout")) == negated {
			return fmt.Errorf("the output never came to fit %q", args[0])
		}
		return nil
	}))
}

// capture NAME keeps the last output in a variable.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	output := strings.TrimSpace(ts.ReadFile("stdout"))
	if output == "" {
		ts.Fatalf("there is no output to capture")
	}
	ts.Setenv(args[0], output)
}

// sample NAME copies one of test/apps to a folder of that name.
func sample(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS(filepath.Join(cluster.Root, "test", "apps", args[0]))))
}

// fixture FOLDER [PROGRAM] puts the fixture, or another compiled app, there with a Procfile.
func writeFixture(ts *testscript.TestScript, _ bool, args []string) {
	binary, err := os.ReadFile(filepath.Join(cluster.Root, ".cluster", append(args, "fixture")[1]))
	ts.Check(err)
	write(ts, false, []string{args[0] + "/Procfile", "web: ./fixture\nworker: ./fixture work"})
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+"/fixture"), binary, 0o755))
}

// write FILE LINE... replaces a file.
func write(ts *testscript.TestScript, _ bool, args []string) {
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, []byte(strings.Join(args[1:], "\n")+"\n"), 0o644))
}

// buildpack FOLDER SCRIPT ID has a source built by a script of the transcript, and then by one of the builder's
// buildpacks.
func buildpack(ts *testscript.TestScript, _ bool, args []string) {
	folder := args[0] + "/own"
	write(ts, false, []string{
		args[0] + "/project.toml", "[[io.buildpacks.group]]", `uri = "own"`,
		"[[io.buildpacks.group]]", fmt.Sprintf("id = %q", args[2]),
	})
	write(ts, false, []string{
		folder + "/buildpack.toml", `api = "0.9"`, "[buildpack]",
		`id = "local/own"`, `version = "1"`, "[[stacks]]", `id = "*"`,
	})
	for program, script := range map[string]string{"/bin/detect": "", "/bin/build": ts.ReadFile(args[1])} {
		write(ts, false, []string{folder + program, "#!/bin/sh", script})
		ts.Check(os.Chmod(ts.MkAbs(folder+program), 0o755))
	}
}

// signal NAME sends a signal, such as STOP, to the one command in the background.
func signal(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", "-c", `kill -s "$0" "$1"`, args[0], strconv.Itoa(ts.BackgroundCmds()[0].Process.Pid)))
}

// line FILE writes a kubeconfig that leads through a proxy. "line-down" cuts that off, until "line-up".
// After "line-without-spdy" it refuses that protocol, as some gateways do.
func line(ts *testscript.TestScript, _ bool, args []string) {
	proxy, err := cluster.NewProxy()
	ts.Check(err)
	ts.Defer(proxy.Close)
	ts.Check(cluster.WriteKubeconfig(ts.MkAbs(args[0]), "dev", ts.Getenv("NS"), proxy.Redirect))
	ts.SetCmd("line-down", func(*testscript.TestScript, bool, []string) {
		proxy.Status.Store(http.StatusBadGateway)
		proxy.Cut()
	})
	ts.SetCmd("line-up", func(*testscript.TestScript, bool, []string) { proxy.Status.Store(0) })
	ts.SetCmd("line-without-spdy", func(*testscript.TestScript, bool, []string) { proxy.NoSPDY.Store(true) })
}

// settings KEY=VALUE... edits the namespace's settings. A KEY alone is removed.
func settings(ts *testscript.TestScript, _ bool, args []string) {
	data := map[string]*string{}
	for _, arg := range args {
		key, value, given := strings.Cut(arg, "=")
		data[key] = nil
		if given {
			data[key] = &value
		}
	}
	patch, err := json.Marshal(map[string]map[string]*string{"data": data})
	ts.Check(err)
	_, err = cluster.CoreV1().ConfigMaps(ts.Getenv("NS")).
		Patch(context.Background(), "epinio-settings", types.MergePatchType, patch, metav1.PatchOptions{})
	ts.Check(err)
}

// namespace VARIABLE [ROLE] makes a further namespace like the transcript's own.
func namespace(ts *testscript.TestScript, _ bool, args []string) {
	name, err := cluster.NewNamespace(context.Background(), strings.ToLower(args[0]), append(args, ts.Getenv("ROLE"))[1])
	ts.Check(err)
	ts.Defer(func() { cluster.DeleteNamespace(name) })
	ts.Setenv(args[0], name)
}
