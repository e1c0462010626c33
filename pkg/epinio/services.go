package epinio

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/bindings"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// Services acts on the services of a client's namespace.
type Services struct{ client *Client }

// Services returns the calls for services. [Apps.Bind] gives one to an app.
func (c *Client) Services() Services { return Services{c} }

// Get describes one service, with its connection details. What is secret is masked: see [Client.ShowSecrets].
func (s Services) Get(ctx context.Context, name string) (Service, error) {
	found, err := s.client.services().Show(ctx, name)
	if err != nil {
		return Service{}, err
	}
	described, err := s.client.bindings().DescribeServices(ctx, s.client.showSecrets, found)
	return described[0], err
}

// List describes every service, and after them the data that deleted ones have left.
func (s Services) List(ctx context.Context) ([]Service, error) {
	all, err := s.client.services().List(ctx)
	if err != nil {
		return nil, err
	}
	return s.client.bindings().DescribeServices(ctx, s.client.showSecrets, all...)
}

// Names lists the services without reading them.
func (s Services) Names(ctx context.Context) ([]string, error) { return s.client.services().Names(ctx) }

// Credentials returns a service's connection details, never masked.
func (s Services) Credentials(ctx context.Context, name string) (map[string]string, error) {
	binding, err := s.client.services().Binding(ctx, name)
	if err != nil {
		return nil, err
	}
	return binding.Values(), nil
}

// Settings returns those that a service's entry declared when the service was last changed.
func (s Services) Settings(ctx context.Context, name string) (DeclaredSettings, error) {
	record, err := s.client.services().Record(ctx, name)
	return record.Entry.Settings, err
}

// Forward forwards local ports to a service's own port, until the context ends or the server does.
func (s Services) Forward(ctx context.Context, name string, options ForwardOptions) error {
	return s.client.services().Forward(ctx, name, options.forward())
}

// CreateServiceOptions say what to order.
type CreateServiceOptions struct {
	// Catalog names the entry, and Settings are for those that it declares.
	Catalog  string
	Settings map[string]string
	// Wait returns only when the service is ready.
	Wait   bool
	Backup BackupPolicy
}

// Create orders a service. Ordering the same again succeeds, and picks up the data that a deleted one has kept.
func (s Services) Create(ctx context.Context, name string, options CreateServiceOptions) (Result, error) {
	order := services.Order{Name: name, Catalog: options.Catalog, Settings: options.Settings, Backup: options.Backup}
	result, err := s.client.services().Create(ctx, order, options.Wait)
	return s.result(name, result, err)
}

// UpdateServiceOptions say what to change.
type UpdateServiceOptions struct {
	// A setting that is unset goes back to its default.
	Set   map[string]string
	Unset []string
	// Wait returns only when the service is ready, and undoes the change if it does not get there.
	Wait bool
	// NoRestart leaves bound apps as they are, even if the connection details change.
	NoRestart bool
	Backup    BackupEdit
}

// Update changes a service's settings, and moves it to its catalog entry as that is now.
func (s Services) Update(ctx context.Context, name string, options UpdateServiceOptions) (Result, error) {
	result, err := s.client.bindings().UpdateService(ctx, name, bindings.ServiceUpdate{
		Edit: serviceplan.Edit{Set: options.Set, Unset: options.Unset, Backup: options.Backup},
		Wait: options.Wait, Restart: !options.NoRestart,
	})
	return s.result(name, result, err)
}

func (s Services) result(name string, change services.Result, err error) (Result, error) {
	effect := Unchanged
	if change.Changed() {
		effect = Deployed
	}
	result, err := s.client.result(name, effect, change.Steps, err)
	if result.Preview != nil {
		result.Preview.Diff = change.Diff
	}
	return result, err
}

// DeleteServiceOptions say how to delete a service.
type DeleteServiceOptions struct {
	// Unbind takes it from its apps first. Otherwise one that is bound is refused.
	Unbind bool
	// KeepData keeps its volumes and password, for a later service of the same name.
	KeepData bool
	// Confirm, if set, is called before data is destroyed, with a few words on each volume and resource that holds it.
	// If it returns an error, nothing is changed. A dry run calls it too, so that it can tell what would be lost.
	Confirm func(holdings []string) error
	// NoHooks leaves out the delete hooks of the service's chart, and whatever they would clean up.
	NoHooks bool
	// Backup takes a last one first. Otherwise OfferBackup, if set, is asked after Confirm whether to do that, provided
	// that the service can.
	Backup      bool
	OfferBackup func() (bool, error)
	// DeleteBackups also destroys its backups in the cluster, which otherwise stay. Those in a bucket stay in any case.
	DeleteBackups bool
}

// Delete removes a service, and unless told otherwise its data.
func (s Services) Delete(ctx context.Context, name string, options DeleteServiceOptions) (Result, error) {
	steps, err := s.client.bindings().DeleteService(ctx, name, bindings.ServiceDeletion{
		Removal: services.Removal{KeepData: options.KeepData, NoHooks: options.NoHooks, DeleteBackups: options.DeleteBackups},
		Unbind:  options.Unbind, Confirm: options.Confirm, Backup: options.Backup, OfferBackup: options.OfferBackup,
	})
	return s.client.result(name, Deleted, steps, err)
}
