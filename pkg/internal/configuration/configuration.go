// Package configuration keeps named sets of values that apps can be bound to. Each is a Secret with upstream's labels.
package configuration

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

const (
	markLabel   = "epinio.io/configuration"
	typeLabel   = "epinio.io/configuration-type"
	creatorNote = "epinio.io/created-by"
)

// Data are a configuration's values by key.
type Data = map[string][]byte

// A Configuration is one that exists.
type Configuration struct{ *corev1.Secret }

// Creator is who made it.
func (c Configuration) Creator() string { return c.Annotations[creatorNote] }

// Binding returns it as an app gets it.
func (c Configuration) Binding() appspec.Binding { return Binding(c.Name, c.Data) }

// Binding returns what an app gets of a configuration with this name and data.
func Binding(name string, data Data) appspec.Binding {
	binding := appspec.Binding{Name: name, Secrets: []string{name}, Details: map[string]appspec.Detail{}}
	for key, value := range data {
		binding.Details[key] = appspec.Detail{Secret: name, Key: key, Value: string(value)}
	}
	return binding
}

// Get returns one configuration.
func Get(ctx context.Context, cluster *kube.Cluster, name string) (Configuration, error) {
	if err := names.Check("configuration", name); err != nil {
		return Configuration{}, err
	}
	secret, err := cluster.CoreV1().Secrets(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return Configuration{}, fault.NotFound.Errorf("there is no configuration %q in namespace %q",
			name, cluster.Namespace).
			Advise("Create it: kubectl epinio configuration create %s KEY=VALUE", name)
	case err != nil:
		return Configuration{}, err
	case secret.Labels[markLabel] != "true":
		return Configuration{}, fault.NotFound.Errorf("the Secret %q is not a configuration", name).
			Advise("If it is a service's, use the service commands. To make it one: kubectl label secret %s %s=true",
				name, markLabel)
	}
	return Configuration{secret}, nil
}

// List returns all configurations.
func List(ctx context.Context, cluster *kube.Cluster) ([]Configuration, error) {
	secrets, err := cluster.CoreV1().Secrets(cluster.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: markLabel + "=true",
	})
	if err != nil {
		return nil, err
	}
	var all []Configuration
	for i := range secrets.Items {
		all = append(all, Configuration{&secrets.Items[i]})
	}
	return all, nil
}

func check(data Data) error {
	var problems fault.Problems
	size := 0
	for _, key := range slices.Sorted(maps.Keys(data)) {
		size += len(data[key])
		if len(validation.IsConfigMapKey(key)) > 0 {
			problems.Addf("%q is not a valid key: it becomes a file's name, so use letters, digits, '-', '_' and '.'", key)
		}
	}
	if size > corev1.MaxSecretSize {
		problems.Addf("the values are larger than the limit of 1 MiB: split them over several configurations")
	}
	return problems.Err()
}

func checkNameAndData(name string, data Data) error {
	var problems fault.Problems
	problems.Add(names.Check("configuration", name))
	problems.Add(check(data))
	return problems.Err()
}

func alreadyExists(name string) error {
	return fault.InUse.Errorf("a configuration or another Secret named %q already exists", name).
		Advise("Choose another name, or change it: kubectl epinio configuration update %s --set KEY=VALUE", name)
}

// CheckNew refuses what Create would, and writes nothing.
func CheckNew(ctx context.Context, cluster *kube.Cluster, name string, data Data) error {
	if err := checkNameAndData(name, data); err != nil {
		return err
	}
	_, err := cluster.CoreV1().Secrets(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return alreadyExists(name)
	case apierrors.IsForbidden(err): // a role may create Secrets and not read them
		return nil
	default:
		return kube.IgnoreNotFound(err)
	}
}

// Create makes a configuration.
func Create(ctx context.Context, cluster *kube.Cluster, name string, data Data) error {
	if err := checkNameAndData(name, data); err != nil {
		return err
	}
	user, err := cluster.User(ctx)
	if err != nil {
		return err
	}
	_, err = cluster.CoreV1().Secrets(cluster.Namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{markLabel: "true", typeLabel: "custom", names.NameLabel: "epinio"},
			Annotations: map[string]string{creatorNote: user},
		},
		Data: data,
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return alreadyExists(name)
	}
	return err
}

// An Edit removes some keys and sets others.
type Edit struct {
	Set   Data
	Unset []string
}

// Apply returns the data after the edit.
func (e Edit) Apply(data Data) (Data, error) {
	edited := Data{}
	maps.Copy(edited, data)
	for _, key := range e.Unset {
		delete(edited, key)
	}
	maps.Copy(edited, e.Set)
	return edited, check(edited)
}

// Replace gives a configuration other values.
func Replace(ctx context.Context, cluster *kube.Cluster, name string, data Data) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := Get(ctx, cluster, name)
		if err != nil {
			return err
		}
		current.Data = data
		_, err = cluster.CoreV1().Secrets(cluster.Namespace).Update(ctx, current.Secret, metav1.UpdateOptions{})
		return err
	})
}

// Delete removes it. The caller has seen to it that no app is bound.
func (c Configuration) Delete(ctx context.Context, cluster *kube.Cluster) error {
	if err := c.SavePrevious(ctx, cluster, Previous{}); err != nil { // a new one of that name must never find them
		return err
	}
	return kube.IgnoreNotFound(cluster.CoreV1().Secrets(c.Namespace).Delete(ctx, c.Name, kube.Only(c)))
}
