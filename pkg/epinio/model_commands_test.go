package epinio_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// A command is one thing that the model test's user does.
type command struct {
	name string
	// weight is how often it is drawn.
	weight int
	run    func(context.Context, *epinio.Client) (epinio.Result, error)
}

// is reports whether a command's name starts with any of the given words.
func (c command) is(starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(c.name, start) })
}

type (
	ctx    = context.Context
	client = *epinio.Client
	result = epinio.Result
)

// modelCommands is every command that changes an app, a service or a configuration, in forms that work and that fail.
// A new command joins the model test by a line here.
func modelCommands(t *testing.T) []command {
	broken := shop(t, "three")
	if err := os.WriteFile(filepath.Join(broken.Dir, memcluster.BrokenFile), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	two, elsewhere := shop(t, "two"), folder(t)
	keepingWarm := two
	keepingWarm.KeepWarm = new(time.Hour)
	migrating := shop(t, "two", "configuration: {release: migrate, processes: {worker: {}}}")
	badMigration := shop(t, "four", "configuration: {release: '"+memcluster.FailingCommand+"'}")
	withService := shop(t, "one", "services: {db: {catalog: valkey}}")
	crashingLater := shop(t, "five", "configuration: {environment: {"+memcluster.CrashLaterVariable+": yes}}")
	withEnvFile := shop(t, "six", "configuration: {tasks: {sync: {schedule: '@daily', command: sync}}}")
	withEnvFile.EnvFiles = []string{memcluster.BrokenFile} // so the build fails if it is uploaded
	if err := os.WriteFile(filepath.Join(withEnvFile.Dir, memcluster.BrokenFile), []byte("B=1"), 0o644); err != nil {
		t.Fatal(err)
	}
	saveOnly := epinio.UpdateOptions{NoRestart: true}
	mail, db := epinio.Bindings{Configurations: []string{"mail"}}, epinio.Bindings{Services: []string{"db"}}

	return []command{
		push("push one", 3, shop(t, "one")),
		push("push one from another folder", 3, shop(t, "one")),
		push("push two", 2, keepingWarm),
		push("push a broken source", 1, broken),
		push("push a version that crashes later", 2, crashingLater),
		push("push with an env file and a task", 2, withEnvFile),
		push("push with a release command", 2, migrating),
		push("push with a failing release command", 1, badMigration),
		push("push with a Procfile", 1, withProcfile(t, "web: serve\nqueue: work\nrelease: migrate", "")),
		push("push with a Procfile of workers alone", 1, withProcfile(t, "queue: work", "")),
		{"app scale --process", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Scale(ctx, "shop", "queue", 2)
		}},
		push("push --canary", 3, asCanary(two, 10)),
		push("push --canary, of a version that crashes later", 1, asCanary(crashingLater, 50)),
		{"app canary set", 1, func(ctx ctx, c client) (result, error) { return c.Apps().SetCanary(ctx, "shop", 0) }},
		{"app canary finish", 3, func(ctx ctx, c client) (result, error) { return c.Apps().FinishCanary(ctx, "shop") }},
		{"app canary abort", 3, func(ctx ctx, c client) (result, error) { return c.Apps().AbortCanary(ctx, "shop") }},
		{"app restart --process", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().RestartProcess(ctx, "shop", epinio.Web)
		}},
		{"app route add", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().AddRoute(ctx, "shop", "b.test", epinio.RouteOptions{})
		}},
		{"app route remove", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().RemoveRoute(ctx, "shop", "b.test")
		}},
		push("push with a Dockerfile", 2, withDockerfile(t, "seven")),
		push("push with buildpacks again", 1, shop(t, "one", "staging: {buildMode: buildpack}")),
		push("push with a volume", 1, shop(t, "one", "configuration: {instances: 1, volumes: {data: {path: /data}}}")),
		push("push with a service", 2, withService),
		push("push an image", 2, epinio.PushOptions{Dir: elsewhere, Name: "shop", Image: memcluster.PlainImage}),
		{"build", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Build(ctx, two) }},
		{"app create", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Create(ctx, "shop", epinio.AppOptions{})
		}},
		setRoute("a.test"),
		setRoute("a.test/api"),
		setRoute(othersHost),
		setVariable("A", "1", epinio.UpdateOptions{}),
		setVariable("A", "2", saveOnly),
		setVariable(memcluster.CrashVariable, "yes", epinio.UpdateOptions{}),
		setVariable(memcluster.HangVariable, "yes", epinio.UpdateOptions{}),
		{"app env unset", 1, func(ctx ctx, c client) (result, error) {
			all := []string{"A", memcluster.CrashVariable, memcluster.HangVariable}
			return c.Apps().UnsetVariables(ctx, "shop", all, epinio.UpdateOptions{})
		}},
		{"app scale", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Scale(ctx, "shop", epinio.Web, 2) }},
		onShop("app stop", epinio.Apps.Stop),
		onShop("app start", epinio.Apps.Start),
		onShop("app restart", epinio.Apps.Restart),
		onShop("app sync", epinio.Apps.Sync),
		onShop("app upgrade", epinio.Apps.Upgrade),
		{"app rollback", 2, func(ctx ctx, c client) (result, error) {
			return c.Apps().Rollback(ctx, "shop", epinio.RollbackOptions{})
		}},
		{"app rollback 2", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Rollback(ctx, "shop", epinio.RollbackOptions{Revision: 2})
		}},
		{"app rollback --image-only", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Rollback(ctx, "shop", epinio.RollbackOptions{ImageOnly: true})
		}},
		{"app prune", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Prune(ctx, "shop", epinio.PruneOptions{})
		}},
		{"app restage", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Restage(ctx, "shop", epinio.RestageOptions{})
		}},
		{"app restage --no-restart", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Restage(ctx, "shop", epinio.RestageOptions{UpdateOptions: saveOnly, LatestSource: true})
		}},
		{"app rebase", 2, func(ctx ctx, c client) (result, error) {
			return c.Apps().Rebase(ctx, "shop", epinio.RebaseOptions{})
		}},
		{"app promote", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Promote(ctx, "shop", c.InNamespace("production"))
		}},
		{"app delete", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Delete(ctx, "shop", epinio.DeleteAppOptions{})
		}},

		{"configuration create", 2, func(ctx ctx, c client) (result, error) {
			return c.Configurations().Create(ctx, "mail", map[string][]byte{"host": []byte("a")})
		}},
		updateConfiguration("host"),
		updateConfiguration(memcluster.CrashVariable),
		{"configuration rollback", 1, func(ctx ctx, c client) (result, error) {
			return c.Configurations().Rollback(ctx, "mail", epinio.UpdateOptions{})
		}},
		{"configuration bind", 3, func(ctx ctx, c client) (result, error) { return c.Apps().Bind(ctx, "shop", mail) }},
		{"configuration unbind", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Unbind(ctx, "shop", mail) }},
		{"configuration delete --unbind", 2, func(ctx ctx, c client) (result, error) {
			return c.Configurations().Delete(ctx, "mail", epinio.DeleteConfigurationOptions{Unbind: true})
		}},

		{"service create", 3, func(ctx ctx, c client) (result, error) {
			return c.Services().Create(ctx, "db", epinio.CreateServiceOptions{Catalog: "valkey"})
		}},
		{"service create --wait", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Create(ctx, "db", epinio.CreateServiceOptions{Catalog: "valkey", Wait: true})
		}},
		{"service update --wait", 1, func(ctx ctx, c client) (result, error) {
			options := epinio.UpdateServiceOptions{Set: map[string]string{"memory": "300Mi"}, Wait: true}
			return c.Services().Update(ctx, "db", options)
		}},
		{"service create, with a name that is taken", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Create(ctx, "cache", epinio.CreateServiceOptions{Catalog: "valkey"})
		}},
		{"service delete, of that name", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Delete(ctx, "cache", epinio.DeleteServiceOptions{})
		}},
		{"service update --set size", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Update(ctx, "db", epinio.UpdateServiceOptions{Set: map[string]string{"size": "2Gi"}})
		}},
		{"service update --backup-schedule", 1, func(ctx ctx, c client) (result, error) {
			daily := epinio.BackupEdit{Schedule: new("@daily")}
			return c.Services().Update(ctx, "db", epinio.UpdateServiceOptions{Backup: daily})
		}},
		{"service rotate", 3, func(ctx ctx, c client) (result, error) { return c.Services().Rotate(ctx, "db") }},
		{"service restart", 1, func(ctx ctx, c client) (result, error) { return c.Services().Restart(ctx, "db") }},
		{"service backup", 2, func(ctx ctx, c client) (result, error) { return c.Services().Backups("db").Take(ctx) }},
		restore(restoredData),
		restore(memcluster.BrokenData),
		{"service clone", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Clone(ctx, "db", epinio.CloneOptions{Name: "copy", To: c.InNamespace("production")})
		}},
		{"service bind", 3, func(ctx ctx, c client) (result, error) { return c.Apps().Bind(ctx, "shop", db) }},
		{"service unbind", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Unbind(ctx, "shop", db) }},
		{"service delete --keep-data", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Delete(ctx, "db", epinio.DeleteServiceOptions{KeepData: true})
		}},
		{"service delete --unbind", 2, func(ctx ctx, c client) (result, error) {
			return c.Services().Delete(ctx, "db", epinio.DeleteServiceOptions{Unbind: true})
		}},
	}
}

func push(name string, weight int, options epinio.PushOptions) command {
	return command{name, weight, func(ctx ctx, c client) (result, error) { return c.Apps().Push(ctx, options) }}
}

func onShop(name string, method func(epinio.Apps, ctx, string) (result, error)) command {
	return command{name, 1, func(ctx ctx, c client) (result, error) { return method(c.Apps(), ctx, "shop") }}
}

const restoredData = "the data of a file"

func restore(file string) command {
	return command{"service restore, of " + file, 2, func(ctx ctx, c client) (result, error) {
		return c.Services().Backups("db").Restore(ctx, epinio.RestoreOptions{File: strings.NewReader(file)})
	}}
}

func setRoute(route string) command {
	return command{"app update --route " + route, 1, func(ctx ctx, c client) (result, error) {
		return c.Apps().Update(ctx, "shop", epinio.AppOptions{Routes: []string{route}}, epinio.UpdateOptions{})
	}}
}

func setVariable(name, value string, options epinio.UpdateOptions) command {
	return command{fmt.Sprintf("app env set %s=%s %+v", name, value, options), 1, func(ctx ctx, c client) (result, error) {
		return c.Apps().SetVariables(ctx, "shop", map[string]string{name: value}, options)
	}}
}

func updateConfiguration(key string) command {
	return command{"configuration update --set " + key, 1, func(ctx ctx, c client) (result, error) {
		options := epinio.UpdateConfigurationOptions{Set: map[string][]byte{key: []byte("b")}}
		return c.Configurations().Update(ctx, "mail", options)
	}}
}

// An accident is something that happens to the cluster between two commands.
type accident struct {
	name   string
	happen func(*memcluster.Cluster)
}

var accidents = []accident{
	{"someone deletes the Deployment", removing[*appsv1.Deployment]("shop")},
	{"someone deletes the Service", removing[*corev1.Service]("shop")},
	{"someone deletes the Ingresses", removing[*networkingv1.Ingress]("shop")},
	{"someone deletes the variables", removing[*corev1.Secret]("shop-env")},
	{"someone deletes the configuration", removing[*corev1.Secret]("mail")},
	{"someone deletes the built-in registry", removing[*corev1.Service]("epinio-registry")},
	{"the pods are evicted", removing[*corev1.Pod]("")},
	{"someone scales the Deployment to zero", func(c *memcluster.Cluster) {
		if deployment := memcluster.Get[*appsv1.Deployment](c, memcluster.Namespace, "shop"); deployment != nil {
			deployment.Spec.Replicas = new(int32(0))
			c.Put(deployment)
		}
	}},
	{"an instance gets unready", func(c *memcluster.Cluster) {
		for _, pod := range memcluster.List[*corev1.Pod](c, memcluster.Namespace) {
			if pod.Labels[names.ProcessLabel] == epinio.Web && podstatus.Ready(pod) {
				c.MakeUnready(pod)
				return
			}
		}
	}},
	{"the app writes to its database", func(c *memcluster.Cluster) {
		if s := look(c); s.data != "" {
			c.SetData(s.database, time.Now().String())
		}
	}},
	{"Ops change the domain", func(c *memcluster.Cluster) {
		setSetting(c, "domain", fmt.Sprint("d", time.Now().Unix(), ".test"))
	}},
	{"Ops allow root", func(c *memcluster.Cluster) { c.AllowRoot(memcluster.Namespace) }},
	{"a dev is killed beside the app", killedDev},
	runImagePatched,
}

var runImagePatched = accident{"the run image is patched", func(c *memcluster.Cluster) {
	c.Registry.PatchRunImage(time.Now().String())
}}

// removing deletes the objects of one type whose names start in some way.
func removing[T memcluster.Object](start string) func(*memcluster.Cluster) {
	return func(c *memcluster.Cluster) {
		for _, object := range memcluster.List[T](c, memcluster.Namespace) {
			if strings.HasPrefix(object.GetName(), start) {
				c.Remove(object)
			}
		}
	}
}

const othersHost = "taken.test"

// othersObjects are in the namespace from the start, under names that the commands would like to have.
func othersObjects() []memcluster.Object {
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Namespace: memcluster.Namespace}
	}
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: "others"}}
	rule := networkingv1.IngressRule{Host: othersHost}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/", Backend: backend}}}
	return []memcluster.Object{
		&corev1.Secret{ObjectMeta: named("svc-cache")},
		&corev1.PersistentVolumeClaim{ObjectMeta: named("shop")},
		&networkingv1.Ingress{
			ObjectMeta: named("others"), Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{rule}},
		},
	}
}

// A failure strikes a command at one of its writes.
type failure struct {
	name   string
	strike func(send func(), process *memcluster.Client, interrupt context.CancelFunc) error
}

var errCut = errors.New("the connection is cut")

var failures = []failure{
	{"killed before", func(_ func(), process *memcluster.Client, interrupt context.CancelFunc) error {
		process.Kill()
		interrupt()
		return errCut
	}},
	{"killed after", func(send func(), process *memcluster.Client, interrupt context.CancelFunc) error {
		send()
		process.Kill()
		interrupt()
		return errCut
	}},
	{"interrupted after", func(send func(), _ *memcluster.Client, interrupt context.CancelFunc) error {
		send()
		interrupt()
		return nil
	}},
	{"refused at", func(func(), *memcluster.Client, context.CancelFunc) error {
		return apierrors.NewInternalError(errors.New("etcd is unwell"))
	}},
	{"left with no answer to", func(send func(), _ *memcluster.Client, _ context.CancelFunc) error {
		send()
		return errCut
	}},
}

func asCanary(options epinio.PushOptions, percent int32) epinio.PushOptions {
	options.Canary = &percent
	return options
}
