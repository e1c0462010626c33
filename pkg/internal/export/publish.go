package export

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

// publish copies the image, and pushes a chart that has the app's values, with that copy, as its defaults.
func (b *bundle) publish(ctx context.Context, manager apps.Manager) ([]string, error) {
	prefix, err := settings.ParsePrefix(b.Registry)
	if err != nil {
		return nil, fault.Invalid.Errorf("registry %q is not valid: %w", b.Registry, err)
	}
	platform, err := settingstore.Load(ctx, manager.Cluster, nil)
	if err != nil {
		return nil, err
	}
	login, err := registry.FindLogin(ctx, manager.Cluster, prefix.Host, b.RegistrySecret, platform)
	if err != nil {
		return nil, err
	}
	var options []name.Option
	b.insecure = prefix.PlainHTTP
	if b.insecure {
		options = append(options, name.Insecure)
	}
	stem := b.Namespace + "-" + b.Record.Name
	chartName := cmp.Or(b.ChartName, stem+"-chart")
	image, imageErr := name.NewTag(
		prefix.Join(cmp.Or(b.ImageName, stem+"-image"))+":"+cmp.Or(b.ImageTag, b.Record.Image.StageID, "latest"), options...)
	charts, chartErr := name.NewRepository(prefix.Join(chartName), options...)
	digest, digestErr := b.image.Digest()
	if err := errors.Join(imageErr, chartErr, digestErr); err != nil {
		return nil, fault.Invalid.Errorf("%w", err)
	}
	b.Running.Epinio.ImageURL = image.Context().Digest(digest.String()).String()
	b.Running.Workload.PullSecrets = nil
	if login.Knows(prefix.Host) {
		b.Running.Workload.PullSecrets = login.Secrets()
	}
	chart, err := b.Chart.Repackaged(chartName, cmp.Or(b.ChartVersion, "0.0.0"), b.Running)
	if err != nil {
		return nil, err
	}

	step := manager.Report.Beginf("Publishing to %s", prefix.Host)
	remote := registry.Remote{Reference: image, Options: login.Options(ctx)}
	if _, err := remote.Copy(b.image); err != nil {
		return nil, err
	}
	b.published, err = chartrepo.Push(charts, chart, remote.Options...)
	if err != nil {
		return nil, remote.Explain(err)
	}
	step.Endf("Published the image and the chart")
	return []string{b.Running.Epinio.ImageURL, "oci://" + b.published.String()}, nil
}
