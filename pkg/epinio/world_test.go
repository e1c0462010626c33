package epinio_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

func TestMain(m *testing.M) {
	// The user's own logins, defaults and chart cache must play no part.
	home, err := os.MkdirTemp("", "epinio-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG"} {
		os.Setenv(variable, home)
	}
	for _, variable := range []string{"EPINIO_BUILDER", "EPINIO_IMAGE_MIRROR", "KUBECONFIG"} {
		os.Unsetenv(variable)
	}
	for _, engine := range []string{"DOCKER_HOST", "CONTAINER_HOST"} {
		os.Setenv(engine, "unix://"+home+"/none")
	}
	// Helm and client-go would log the failures that the tests cause.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	debug.SetGCPercent(800) // Helm makes much garbage, and the model test would spend a third of its time on it
	m.Run()
}

// A world is a cluster in memory, and a developer's client for it.
type world struct {
	*testing.T
	*epinio.Client
	ctx     context.Context
	cluster *memcluster.Cluster

	mu     sync.Mutex
	events []epinio.Event
}

// inMemory runs a test on virtual time.
func inMemory(t *testing.T, test func(*world)) {
	t.Parallel()
	aloneInMemory(t, test)
}

// aloneInMemory is for a test that sets variables.
func aloneInMemory(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		w := &world{T: t, ctx: ctx, cluster: memcluster.New()}
		w.Client = w.connect(w.cluster.Client(memcluster.Developer))
		test(w)
	})
}

func (w *world) connect(process *memcluster.Client) *epinio.Client {
	client, err := epinio.New(process, func(event epinio.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, event)
	})
	w.check(err)
	return client
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		evidence, advice := epinio.Explain(err)
		w.Fatalf("%v\n%s\n%s", err, strings.Join(evidence, "\n"), advice)
	}
}

// ok wants a change to succeed.
func (w *world) ok(result epinio.Result, err error) epinio.Result {
	w.Helper()
	w.check(err)
	return result
}

// errorOf lets fails take the results of a call as they come.
func errorOf[T any](_ T, err error) error { return err }

// fails wants an error with an exit code, whose message, evidence or advice has a text.
func (w *world) fails(code int, text string, err error) {
	w.Helper()
	if err == nil {
		w.Fatalf("want exit code %d and %q, got no error", code, text)
	}
	evidence, advice := epinio.Explain(err)
	if all := fmt.Sprintln(err, evidence, advice); epinio.ExitCode(err) != code || !strings.Contains(all, text) {
		w.Fatalf("want exit code %d and %q, got %d: %s", code, text, epinio.ExitCode(err), all)
	}
}

// equal compares a value with how it prints.
func (w *world) equal(got any, want string) {
	w.Helper()
	if text := fmt.Sprint(got); text != want {
		w.Fatalf("got  %s\nwant %s", text, want)
	}
}

// took wants a result's steps to be of these kinds.
func (w *world) took(result epinio.Result, kinds string) {
	w.Helper()
	var got []string
	for _, s := range result.Steps {
		got = append(got, string(s.Kind))
	}
	w.equal(strings.Join(got, " "), kinds)
}

// said wants an event with a text since it was last called.
func (w *world) said(text string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.ContainsFunc(w.events, func(e epinio.Event) bool { return strings.Contains(e.Text, text) }) {
		w.Fatalf("no event says %q: %v", text, w.events)
	}
	w.events = nil
}

// serving returns the one version of an app that takes traffic.
func (w *world) serving(app string) memcluster.Instance {
	w.Helper()
	instances := w.cluster.Serving(w.Namespace(), app)
	if len(instances) == 0 || !reflect.DeepEqual(instances[0], instances[len(instances)-1]) {
		w.Fatalf("%s is served by %v", app, instances)
	}
	return instances[0]
}

// namesOf lists the objects of one type in the namespace.
func namesOf[T memcluster.Object](w *world) []string {
	var found []string
	for _, object := range memcluster.List[T](w.cluster, w.Namespace()) {
		found = append(found, object.GetName())
	}
	return found
}

// setting changes one of the namespace's settings.
func (w *world) setting(key, value string) { setSetting(w.cluster, key, value) }

func setSetting(cluster *memcluster.Cluster, key, value string) {
	settings := memcluster.Get[*corev1.ConfigMap](cluster, memcluster.Namespace, "epinio-settings")
	settings.Data[key] = value
	cluster.Put(settings)
}

// folder writes files, given as names and texts in turn, into a new folder.
func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		save(t, dir, file[0], file[1])
	}
	return dir
}

func save(t testing.TB, dir, name, text string) {
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// shop returns the options to push a page as the app shop, with further lines for its manifest.
func shop(t testing.TB, page string, manifest ...string) epinio.PushOptions {
	return epinio.PushOptions{
		Dir: folder(t, "index.html", page, "epinio.yml", "name: shop\n"+strings.Join(manifest, "\n")),
	}
}

func (w *world) push(page string, manifest ...string) epinio.Result {
	w.Helper()
	return w.ok(w.Apps().Push(w.ctx, shop(w, page, manifest...)))
}

func (w *world) set(variable, value string) (epinio.Result, error) {
	return w.Apps().SetVariables(w.ctx, "shop", map[string]string{variable: value}, epinio.UpdateOptions{})
}
