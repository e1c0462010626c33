package epinio

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogcheck"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// These are the catalog's resources. Each marshals to the resource that it is.
type (
	// A CatalogSpec is an AppChart, a BuilderImage or a ServiceOffer.
	CatalogSpec = catalogspec.Spec
	// A CatalogEntry is one resource of the catalog. One that is built into the plugin has no namespace.
	CatalogEntry[S CatalogSpec] = catalogspec.Entry[S]
	// An AppChart is a way to run apps.
	AppChart = catalogspec.AppChart
	// A BuilderImage gives a builder a short name.
	BuilderImage = catalogspec.BuilderImage
	// A ServiceOffer is something that developers can order.
	ServiceOffer = catalogspec.Service
	// Described is what every entry says about itself.
	Described = catalogspec.Described
	// A ChartSource is a chart's address.
	ChartSource = catalogspec.Source
	// A HelmRepo is an HTTP repository or an OCI registry.
	HelmRepo = catalogspec.HelmRepo
	// A Connection says where a service's connection details will be.
	Connection = catalogspec.Connection
	// Operations are the shell commands by which a service's data is reached.
	Operations = catalogspec.Operations
	// An Operation is one of those.
	Operation = catalogspec.Operation
	// A BackupOperation writes a backup to standard output.
	BackupOperation = catalogspec.BackupOperation
	// A RestoreOperation replaces the data by that of a file.
	RestoreOperation = catalogspec.RestoreOperation
	// DeclaredSettings are those that users may set, by name.
	DeclaredSettings = chartvalue.Declared
	// A DeclaredSetting is one of them.
	DeclaredSetting = chartvalue.Setting
	// A SettingType is "string", "bool", "integer", "number", "quantity" or "map".
	SettingType = chartvalue.Type
)

// SecretTypesAnnotation is for a service's entry. It lists, with commas, the types of the Secrets that are bound.
const SecretTypesAnnotation = catalogspec.SecretTypesAnnotation

// A Catalog reads and publishes one kind of entry. It reads those that apply in the client's namespace, and writes to
// that namespace alone. To publish for the whole cluster, use a client in [PlatformNamespace].
type Catalog[S CatalogSpec] struct {
	client *Client
	kind   catalog.Kind[S]
	list   func(context.Context, *kube.Cluster) ([]CatalogEntry[S], error)
	try    catalog.Trial[S]
}

func (c *Client) checker() catalogcheck.Checker {
	return catalogcheck.Checker{Cluster: c.cluster, Report: c.report}
}

// AppCharts returns the catalog of the charts that run apps.
func (c *Client) AppCharts() Catalog[AppChart] {
	return Catalog[AppChart]{c, catalog.AppCharts, catalog.AppCharts.List, c.checker().AppChart}
}

// BuilderImages returns the catalog of builders.
func (c *Client) BuilderImages() Catalog[BuilderImage] {
	return Catalog[BuilderImage]{c, catalog.BuilderImages, catalog.BuilderImages.List, nil}
}

// ServiceOffers returns the catalog of services. It lists only those that the namespace may order.
func (c *Client) ServiceOffers() Catalog[ServiceOffer] {
	offered := func(ctx context.Context, cluster *kube.Cluster) ([]CatalogEntry[ServiceOffer], error) {
		return catalog.ListOffered(ctx, cluster, c.report)
	}
	return Catalog[ServiceOffer]{c, catalog.Services, offered, c.checker().Service}
}

// List returns the entries by name: the namespace's own over the platform's, and those over the built-in ones.
func (c Catalog[S]) List(ctx context.Context) ([]CatalogEntry[S], error) {
	return c.list(ctx, c.client.cluster)
}

// Get returns one of those entries.
func (c Catalog[S]) Get(ctx context.Context, name string) (CatalogEntry[S], error) {
	all, err := c.List(ctx)
	if err != nil {
		return CatalogEntry[S]{}, err
	}
	return c.kind.Find(all, name)
}

// ReadFile reads a whole entry from a YAML file, in the form of its Kubernetes resource.
func (c Catalog[S]) ReadFile(path string) (CatalogEntry[S], error) { return c.kind.ReadFile(path) }

// WithoutCheck returns a catalog whose Create and Update neither fetch nor render a chart.
func (c Catalog[S]) WithoutCheck() Catalog[S] {
	c.try = nil
	return c
}

// Create publishes an entry. One with a chart is refused if the chart is missing, or cannot render an example.
// Where that may depend on the user's network, namespace or settings, it gets a warning instead.
func (c Catalog[S]) Create(ctx context.Context, entry CatalogEntry[S]) error {
	if err := c.client.refuseDryRun("publishing"); err != nil {
		return err
	}
	return c.kind.Create(ctx, c.client.cluster, entry, c.try)
}

// Update edits an entry, checks it as Create does, and keeps the fields that this version does not know.
// One that applies in the namespace from further up is copied into it.
func (c Catalog[S]) Update(ctx context.Context, name string, edit func(*CatalogEntry[S]) error) error {
	if err := c.client.refuseDryRun("publishing"); err != nil {
		return err
	}
	return c.kind.Update(ctx, c.client.cluster, name, edit, c.try)
}

// Delete withdraws an entry. What was made from it keeps working.
func (c Catalog[S]) Delete(ctx context.Context, name string) error {
	if err := c.client.refuseDryRun("publishing"); err != nil {
		return err
	}
	if _, err := c.kind.BuiltIn(name); err == nil {
		c.client.report.Notef("The plugin has an entry of that name built in, which applies when none is published.")
	}
	return c.kind.Delete(ctx, c.client.cluster, name)
}

// DefaultAppChart names the chart for apps of the namespace that ask for none.
func (c *Client) DefaultAppChart(ctx context.Context) (string, error) {
	effective, err := settingstore.Load(ctx, c.cluster, c.report)
	return effective.AppChart, err
}

// SetDefaultAppChart changes that. The empty name goes back to the cluster's default.
func (c *Client) SetDefaultAppChart(ctx context.Context, name string) error {
	if err := c.refuseDryRun("changing the default chart"); err != nil {
		return err
	}
	if name == "" {
		return settingstore.Write(ctx, c.cluster, settings.Edit{Unset: []string{"appChart"}})
	}
	if _, err := c.AppCharts().Get(ctx, name); err != nil {
		return err
	}
	return settingstore.Write(ctx, c.cluster, settings.Edit{Set: map[string]string{"appChart": name}})
}

// ExportStandardChart writes the chart that runs apps into a folder that is new or empty, as a start for your own.
func ExportStandardChart(folder string) error { return charts.WriteApp(folder) }

// ReadSettingsFile reads and checks a YAML file that declares the settings of an entry.
func ReadSettingsFile(path string) (DeclaredSettings, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var declared DeclaredSettings
	if err := manifest.DecodeStrictYAML(path, text, &declared); err != nil {
		return nil, err
	}
	_, err = chartvalue.Parse(declared,
		chartvalue.WithDefaults(declared, nil)) // or every order that relies on a default would fail
	return declared, err
}

// ReadValuesFile reads a file of Helm values for a [ServiceOffer]. It warns of text that Helm would not take as text.
func ReadValuesFile(path string, report func(Event)) (string, error) {
	return manifest.LoadValues(path, report)
}
