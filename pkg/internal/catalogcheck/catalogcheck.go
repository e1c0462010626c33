// Package catalogcheck tries an entry before it is published: it fetches the chart, and renders an example with it.
package catalogcheck

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

const exampleName = "example"

// A Checker tries the entries that are to be published in its cluster's namespace.
// It refuses one that cannot work for anyone, and warns if it cannot tell.
type Checker struct {
	Cluster *kube.Cluster
	Report  progress.Reporter
}

// AppChart renders an app with a web process and a route.
func (c Checker) AppChart(ctx context.Context, entry catalogspec.Entry[catalogspec.AppChart]) error {
	platform, err := settingstore.Load(ctx, c.Cluster, c.Report)
	if err != nil {
		return err
	}
	around := appspec.Surroundings{Namespace: c.Cluster.Namespace, Settings: platform}
	around.UserConfig, err = chartvalue.Parse(entry.Spec.Settings, chartvalue.WithDefaults(entry.Spec.Settings, nil))
	if err != nil {
		return err
	}
	record := appspec.Record{
		Name: exampleName, Spec: appspec.NewSpec(), Chart: appspec.ChartRef{Name: entry.Name, Config: entry.Spec.Values},
		Image: appspec.Image{Reference: "registry.example.com/example:1", Launcher: true, User: appspec.SomeNumericUser},
	}
	return c.try(ctx, platform, example{
		source: entry.Spec.Source(), declared: entry.Spec.Settings, release: names.AppRelease(exampleName),
		change: helm.Change{Values: appspec.Generate(record, around)},
	})
}

// Service renders an order that leaves every setting at its default.
func (c Checker) Service(ctx context.Context, entry catalogspec.Entry[catalogspec.Service]) error {
	platform, err := settingstore.Load(ctx, c.Cluster, c.Report)
	if err != nil {
		return err
	}
	stored := serviceplan.Stored{Name: exampleName, Settings: platform}
	draft, err := serviceplan.Create(stored, entry, serviceplan.Order{}, rand.Text)
	if err != nil {
		return err
	}
	values, err := draft.Record.ChartValues(draft.Site, draft.Data.Passwords)
	if err != nil {
		return err
	}
	values["record"] = draft.Record
	return c.try(ctx, platform, example{
		source: entry.Spec.Source(), declared: entry.Spec.Settings, release: names.ServiceRelease(exampleName),
		change: helm.Change{Values: values},
	})
}

type example struct {
	source   catalogspec.Source
	declared chartvalue.Declared
	release  string
	change   helm.Change
}

func (c Checker) try(ctx context.Context, platform settings.Settings, e example) error {
	fetcher := chartrepo.Fetcher{Cluster: c.Cluster, CA: platform.RegistryCA, Report: c.Report}
	chart, err := fetcher.Fetch(ctx, e.source, "")
	// Developers fetch it from their own machines, and may have the Secret in their own namespaces.
	_, unreachable := errors.AsType[net.Error](err)
	mayWork := unreachable || e.source.Secret != "" && fault.Is(err, fault.NotFound)
	if err == nil {
		e.change.Chart = chart
		_, err = e.change.Render(c.Cluster, e.release, c.Cluster.Namespace)
		mayWork = err != nil && (chart.LooksUp() || asksForSetting(err, e.declared))
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case mayWork:
		c.Report.Warnf("the entry could not be checked: %v", err)
		return nil
	default:
		return fault.Explain(err).Advise("Nothing was published. To publish it unchecked, pass --no-check.")
	}
}

// asksForSetting reports whether a chart may only be missing a setting that has no default, which each user gives.
func asksForSetting(err error, declared chartvalue.Declared) bool {
	text := err.Error() + strings.Join(fault.Explain(err).Evidence, " ")
	return slices.ContainsFunc(slices.Collect(maps.Keys(declared)), func(key string) bool {
		lastPart := key[strings.LastIndex(key, ".")+1:]
		// The words of required and fail are the chart's own, and need not name the key.
		return declared[key].Default == "" && (strings.Contains(text, lastPart) || strings.Contains(text, "execution error"))
	})
}
