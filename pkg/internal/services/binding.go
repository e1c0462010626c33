package services

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// ErrNotYet means that an instance's operator has still to write its connection details.
var ErrNotYet = errors.New("has no connection details yet")

// Binding returns an instance as an app gets it.
func (m Manager) Binding(ctx context.Context, name string) (appspec.Binding, error) {
	i, err := m.load(ctx, name)
	if err != nil {
		return appspec.Binding{}, err
	}
	return i.binding(ctx)
}

func (i instance) binding(ctx context.Context) (appspec.Binding, error) {
	secrets, err := i.secrets(ctx)
	if err != nil {
		return appspec.Binding{}, err
	}
	endpoints, err := i.endpoints(ctx)
	if err != nil {
		return appspec.Binding{}, err
	}
	b := appspec.Binding{
		Name: i.name, Service: true, Details: map[string]appspec.Detail{"type": {Value: i.record().Catalog}},
	}
	if len(endpoints) > 0 {
		b.Details["host"] = appspec.Detail{Value: host(endpoints[0])}
		b.Details["port"] = appspec.Detail{Value: strconv.Itoa(int(endpoints[0].Spec.Ports[0].Port))}
	}
	for _, secret := range slices.Backward(secrets) { // so that the first Secret's keys win
		b.Secrets = slices.Insert(b.Secrets, 0, secret.Name)
		for key, value := range secret.Data {
			b.Details[key] = appspec.Detail{Secret: secret.Name, Key: key, Value: string(value)}
		}
	}
	if connection := i.record().Entry.Connection; connection != nil {
		b.Details, err = catalogspec.CompleteDetails(*connection, b.Details)
	}
	return b, err
}

func host(service corev1.Service) string { return service.Name + "." + service.Namespace + ".svc" }

// belongs knows an instance's objects by upstream's label, or by Helm's own mark.
func (i instance) belongs(object metav1.Object) bool {
	return object.GetLabels()[names.InstanceLabel] == i.releaseName() || i.release.Store.Owns(object)
}

// secrets returns the one that the entry's connection names.
// With no connection, it is all of the entry's types, as upstream has it.
func (i instance) secrets(ctx context.Context) ([]corev1.Secret, error) {
	client := i.cluster().CoreV1().Secrets(i.cluster().Namespace)
	named, err := i.record().ConnectionSecrets(i.cluster().Namespace)
	if err != nil {
		return nil, err
	}
	if len(named) > 0 {
		secret, err := client.Get(ctx, named[0], metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fault.NotFound.Errorf("the service %s %w", i.name, ErrNotYet).
				Advise("See how it is doing: kubectl epinio service show %s", i.name)
		} else if err != nil {
			return nil, err
		}
		return []corev1.Secret{*secret}, nil
	}
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: "owner!=helm"})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool {
		return !i.belongs(&secret) || !slices.Contains(i.record().SecretTypes, string(secret.Type))
	}), nil
}

// endpoints returns the instance's Services. The one to connect to is first: the entry's choice, or else one that is
// not headless.
func (i instance) endpoints(ctx context.Context) ([]corev1.Service, error) {
	var chosen string
	if connection := i.record().Entry.Connection; connection != nil {
		var err error
		_, chosen, err = catalogspec.ConnectionNames(*connection, i.releaseName(), i.cluster().Namespace)
		if err != nil {
			return nil, err
		}
	}
	list, err := i.cluster().CoreV1().Services(i.cluster().Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(list.Items, func(s corev1.Service) bool { return !i.belongs(&s) && s.Name != chosen })
	return rankEndpoints(own, chosen), nil
}

func rankEndpoints(all []corev1.Service, chosen string) []corev1.Service {
	found := slices.DeleteFunc(all, func(s corev1.Service) bool { return len(s.Spec.Ports) == 0 })
	rank := func(s corev1.Service) int {
		switch {
		case s.Name == chosen:
			return 0
		case s.Spec.ClusterIP != corev1.ClusterIPNone:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(found, func(a, b corev1.Service) int { return cmp.Compare(rank(a), rank(b)) })
	return found
}
