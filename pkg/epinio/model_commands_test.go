package epinio_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// A command is one thing that the model test's user does.
type command struct {
	name string
	// weight is how often it is drawn.
	weight int
	run    func(context.Context, *epinio.Client) (epinio.Result, error)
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
	migrating := shop(t, "two", "configuration: {release: migrate, processes: {worker: {}}}")
	badMigration := shop(t, "four", "configuration: {release: '"+memcluster.FailingCommand+"'}")
	withService := shop(t, "one", "services: {db: {catalog: valkey}}")
	saveOnly := epinio.UpdateOptions{NoRestart: true}
	mail, db := epinio.Bindings{Configurations: []string{"mail"}}, epinio.Bindings{Services: []string{"db"}}

	return []command{
		push("push one", 3, shop(t, "one")),
		push("push one from another folder", 1, shop(t, "one")),
		push("push two", 2, two),
		push("push a broken source", 1, broken),
		push("push with a release command", 2, migrating),
		push("push with a failing release command", 1, badMigration),
		push("push with a service", 2, withService),
		push("push an image", 2, epinio.PushOptions{Dir: elsewhere, Name: "shop", Image: memcluster.PlainImage}),
		{"build", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Build(ctx, two) }},
		{"app create", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Create(ctx, "shop", epinio.AppOptions{})
		}},
		{"app update --route", 1, func(ctx ctx, c client) (result, error) {
			return c.Apps().Update(ctx, "shop", epinio.AppOptions{Routes: []string{"a.test"}}, epinio.UpdateOptions{})
		}},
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
		{"app rollback", 2, func(ctx ctx, c client) (result, error) { return c.Apps().Rollback(ctx, "shop", 0) }},
		{"app rollback 2", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Rollback(ctx, "shop", 2) }},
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
		{"configuration bind", 2, func(ctx ctx, c client) (result, error) { return c.Apps().Bind(ctx, "shop", mail) }},
		{"configuration unbind", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Unbind(ctx, "shop", mail) }},
		{"configuration delete --unbind", 1, func(ctx ctx, c client) (result, error) {
			return c.Configurations().Delete(ctx, "mail", epinio.DeleteConfigurationOptions{Unbind: true})
		}},

		{"service create", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Create(ctx, "db", epinio.CreateServiceOptions{Catalog: "valkey"})
		}},
		{"service create --wait", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Create(ctx, "db", epinio.CreateServiceOptions{Catalog: "valkey", Wait: true})
		}},
		{"service update --wait", 1, func(ctx ctx, c client) (result, error) {
			options := epinio.UpdateServiceOptions{Set: map[string]string{"memory": "300Mi"}, Wait: true}
			return c.Services().Update(ctx, "db", options)
		}},
		{"service bind", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Bind(ctx, "shop", db) }},
		{"service unbind", 1, func(ctx ctx, c client) (result, error) { return c.Apps().Unbind(ctx, "shop", db) }},
		{"service delete --keep-data", 1, func(ctx ctx, c client) (result, error) {
			return c.Services().Delete(ctx, "db", epinio.DeleteServiceOptions{KeepData: true})
		}},
		{"service delete --unbind", 1, func(ctx ctx, c client) (result, error) {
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
	{"someone deletes the Deployment", func(c *memcluster.Cluster) {
		if deployment := memcluster.Get[*appsv1.Deployment](c, memcluster.Namespace, "shop"); deployment != nil {
			c.Remove(deployment)
		}
	}},
	{"the pods are evicted", func(c *memcluster.Cluster) {
		for _, pod := range memcluster.List[*corev1.Pod](c, memcluster.Namespace) {
			c.Remove(pod)
		}
	}},
	{"the run image is patched", func(c *memcluster.Cluster) { c.Registry.PatchRunImage(time.Now().String()) }},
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
