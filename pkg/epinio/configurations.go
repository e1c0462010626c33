package epinio

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// Configurations acts on the configurations of a client's namespace.
type Configurations struct{ client *Client }

// Configurations returns the calls for configurations. [Apps.Bind] gives one to an app.
func (c *Client) Configurations() Configurations { return Configurations{c} }

// Get describes one configuration. Its values are masked: see [Client.ShowSecrets].
func (c Configurations) Get(ctx context.Context, name string) (Configuration, error) {
	found, err := configuration.Get(ctx, c.client.cluster, name)
	if err != nil {
		return Configuration{}, err
	}
	described, err := c.client.bindings().DescribeConfigurations(ctx, c.client.showSecrets, found)
	if err != nil {
		return Configuration{}, err
	}
	return described[0], nil
}

// List describes every configuration as Get does.
func (c Configurations) List(ctx context.Context) ([]Configuration, error) {
	all, err := configuration.List(ctx, c.client.cluster)
	if err != nil {
		return nil, err
	}
	return c.client.bindings().DescribeConfigurations(ctx, c.client.showSecrets, all...)
}

// Names lists the configurations.
func (c Configurations) Names(ctx context.Context) ([]string, error) {
	all, err := configuration.List(ctx, c.client.cluster)
	var found []string
	for _, one := range all {
		found = append(found, one.Name)
	}
	return found, err
}

// Create makes a configuration. Each key becomes a file in the apps that are bound to it.
func (c Configurations) Create(ctx context.Context, name string, values map[string][]byte) (Result, error) {
	steps, err := c.client.bindings().CreateConfiguration(ctx, name, values)
	return c.client.result(name, Saved, steps, err)
}

// UpdateConfigurationOptions say what to change.
type UpdateConfigurationOptions struct {
	Set   map[string][]byte
	Unset []string
	// NoRestart leaves bound apps as they are.
	NoRestart bool
}

// Update changes a configuration and restarts its apps. If one fails with the new values, all go back to the old.
// It counts as a change even if the values were the same.
func (c Configurations) Update(ctx context.Context, name string, options UpdateConfigurationOptions) (Result, error) {
	edit := configuration.Edit{Set: options.Set, Unset: options.Unset}
	steps, err := c.client.bindings().UpdateConfiguration(ctx, name, edit, !options.NoRestart)
	return c.client.result(name, Saved, steps, err)
}

// Rollback is Update with the values from before the last one.
func (c Configurations) Rollback(ctx context.Context, name string, options UpdateOptions) (Result, error) {
	steps, err := c.client.bindings().RollBackConfiguration(ctx, name, !options.NoRestart)
	return c.client.result(name, Saved, steps, err)
}

// DeleteConfigurationOptions say how to delete a configuration.
type DeleteConfigurationOptions struct {
	// Unbind takes it from its apps first. Otherwise one that is bound is refused.
	Unbind bool
}

// Delete removes a configuration.
func (c Configurations) Delete(ctx context.Context, name string, options DeleteConfigurationOptions) (Result, error) {
	steps, err := c.client.bindings().DeleteConfiguration(ctx, name, options.Unbind)
	return c.client.result(name, Deleted, steps, err)
}

// ReadValueFile reads a file byte for byte, as a configuration's value. It refuses one that is far too large for that.
func ReadValueFile(path string) ([]byte, error) { return textfile.ReadBytes(path) }
