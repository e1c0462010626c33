// Package chartrepo fetches charts from where the catalog says that they are, and caches them.
package chartrepo

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

// A Fetcher gets charts for one namespace.
type Fetcher struct {
	// Cluster has the Secrets. It may be nil for sources that name none.
	Cluster *kube.Cluster
	// CA is trusted besides the system's and the Secret's.
	CA     string
	Report progress.Reporter
}

// Fetch returns a chart. Its Secret is looked for in the user's namespace, and then in the entry's.
func (f Fetcher) Fetch(ctx context.Context, source catalogspec.Source, entryNamespace string) (*helm.Chart, error) {
	if err := source.Check(); err != nil {
		return nil, err
	}
	if name, ok := strings.CutPrefix(source.Chart, catalogspec.BuiltinPrefix); ok {
		return charts.Named(name)
	}
	// A published version never changes, so one that is cached needs no request.
	// Any other address may lead elsewhere by now.
	cached, _ := os.ReadFile(cacheFile(source))
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(source.Version, "v")); err == nil {
		if chart, err := helm.FromArchive(cached); err == nil {
			return chart, nil
		}
	}
	login, err := f.login(ctx, source, entryNamespace)
	if err != nil {
		return nil, err
	}
	archive, err := download(ctx, source, login)
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable && len(cached) > 0 && ctx.Err() == nil {
		f.Report.Warnf("using a cached copy of the chart %s: %v", source, err)
		archive, err = cached, nil
	}
	if err != nil {
		return nil, explain(ctx, source, err)
	}
	chart, err := helm.FromArchive(archive)
	if err == nil {
		saveInCache(source, archive)
	}
	return chart, err
}

func explain(ctx context.Context, source catalogspec.Source, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := fault.Failed.Errorf("cannot fetch the chart %s: %w", source, err)
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "unauthorized"), strings.Contains(text, "forbidden"), strings.Contains(text, "denied"):
		return failure.Advise("The entry has to name a Secret with a valid username and password.")
	case strings.Contains(text, "certificate"):
		return failure.Advise(
			"Put the authority's certificate in the entry's Secret, as ca.crt, or in the setting registryCA.")
	default:
		return failure.Advise(
			"Charts are fetched by this machine. Check that it can reach that address, and that the entry is right.")
	}
}

func (f Fetcher) login(ctx context.Context, source catalogspec.Source, entryNamespace string) (registry.Login, error) {
	if source.Secret == "" {
		return registry.Anonymous(f.Cluster, f.CA), nil
	}
	secret, err := f.Cluster.CoreV1().Secrets(f.Cluster.Namespace).Get(ctx, source.Secret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && entryNamespace != "" {
		secret, err = f.Cluster.CoreV1().Secrets(entryNamespace).Get(ctx, source.Secret, metav1.GetOptions{})
	}
	if kube.Unavailable(err) {
		return registry.Login{}, fault.NotFound.Errorf("the chart %s needs the Secret %q, and you can read none of that name",
			source, source.Secret).
			Advise("Ask Ops to put it in namespace %s, or to let you read the one beside the entry.", f.Cluster.Namespace)
	} else if err != nil {
		return registry.Login{}, err
	}
	address, err := url.Parse(cmp.Or(source.Repository, source.Chart))
	if err != nil {
		return registry.Login{}, err
	}
	return registry.BasicLogin(secret, address.Host, f.CA)
}

func cacheFile(s catalogspec.Source) string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "kubectl-epinio", "charts", appspec.Digest(s.Repository, s.Chart, s.Version)+".tgz")
}

// saveInCache may fail without harm. A file that is cut short is no chart, and is fetched again.
func saveInCache(s catalogspec.Source, archive []byte) {
	if file := cacheFile(s); file != "" && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, archive, 0o600)
	}
}
