package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/util"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// ErrNotYet means that an instance's operator has still to write its connection details.
var ErrNotYet = errors.New("has no connection details yet")

func (r Record) awaitedSecrets(release, namespace string) ([]string, error) {
	if r.Entry.Connection == nil {
		return nil, nil
	}
	secret, _, err := r.Entry.Connection.Names(release, namespace)
	return []string{secret}, err
}

func (i *instance) wait() (readiness.Wait, error) {
	secrets, err := i.record().awaitedSecrets(i.Name, i.Cluster.Namespace)
	if err != nil {
		return readiness.Wait{}, err
	}
	return i.Wait(i.Head(), secrets)
}

func (i *instance) await(ctx context.Context) error {
	wait, err := i.wait()
	if err != nil {
		return err
	}
	step := i.Report.Beginf("Waiting for %s", i.Subject)
	if err := readiness.Await(ctx, i.Cluster, wait, i.Report); err != nil {
		return fmt.Errorf("service %s: %w", i.Subject, err)
	}
	step.Endf("%s is ready", i.Subject)
	return nil
}

// Await returns when an instance is ready and has its connection details.
func (m Manager) Await(ctx context.Context, name string) error {
	i, err := m.load(ctx, name)
	if err != nil {
		return err
	}
	return i.await(ctx)
}

// Record returns what is stored of an instance.
func (m Manager) Record(ctx context.Context, name string) (Record, error) {
	i, err := m.load(ctx, name)
	if err != nil {
		return Record{}, err
	}
	return i.record(), nil
}

// Binding returns an instance as an app gets it.
func (m Manager) Binding(ctx context.Context, name string) (appspec.Binding, error) {
	i, err := m.load(ctx, name)
	if err != nil {
		return appspec.Binding{}, err
	}
	return i.binding(ctx)
}

func (i *instance) binding(ctx context.Context) (appspec.Binding, error) {
	secrets, err := i.secrets(ctx)
	if err != nil {
		return appspec.Binding{}, err
	}
	endpoints, err := i.endpoints(ctx)
	if err != nil {
		return appspec.Binding{}, err
	}
	b := appspec.Binding{Name: i.Subject, Service: true, Details: map[string]appspec.Detail{"type": {Value: i.record().Catalog}}}
	if len(endpoints) > 0 {
		b.Details["host"] = appspec.Detail{Value: host(endpoints[0])}
		b.Details["port"] = appspec.Detail{Value: strconv.Itoa(int(endpoints[0].Spec.Ports[0].Port))}
	}
	for _, secret := range slices.Backward(secrets) { // so that the first has the last word
		b.Secrets = slices.Insert(b.Secrets, 0, secret.Name)
		for key, value := range secret.Data {
			b.Details[key] = appspec.Detail{Secret: secret.Name, Key: key, Value: string(value)}
		}
	}
	if connection := i.record().Entry.Connection; connection != nil {
		b.Details, err = connection.Complete(b.Details)
	}
	return b, err
}

func host(service corev1.Service) string { return service.Name + "." + service.Namespace + ".svc" }

// belongs knows an instance's objects by upstream's label, or by Helm's own mark.
func (i *instance) belongs(object metav1.Object) bool {
	return object.GetLabels()[names.InstanceLabel] == i.Name || object.GetAnnotations()["meta.helm.sh/release-name"] == i.Name
}

// secrets returns the one that the entry's connection names. With no connection, it is all of the entry's types, as upstream has it.
func (i *instance) secrets(ctx context.Context) ([]corev1.Secret, error) {
	client := i.Cluster.CoreV1().Secrets(i.Cluster.Namespace)
	named, err := i.record().awaitedSecrets(i.Name, i.Cluster.Namespace)
	if err != nil {
		return nil, err
	}
	if len(named) > 0 {
		secret, err := client.Get(ctx, named[0], metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fault.NotFound.Errorf("the service %s %w", i.Subject, ErrNotYet).Advise("See how it is doing: kubectl epinio service show %s", i.Subject)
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

// endpoints returns the instance's Services. The one to connect to is first: the entry's choice, or else one that is not headless.
func (i *instance) endpoints(ctx context.Context) ([]corev1.Service, error) {
	var chosen string
	if connection := i.record().Entry.Connection; connection != nil {
		var err error
		if _, chosen, err = connection.Names(i.Name, i.Cluster.Namespace); err != nil {
			return nil, err
		}
	}
	list, err := i.Cluster.CoreV1().Services(i.Cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(list.Items, func(s corev1.Service) bool { return !i.belongs(&s) && s.Name != chosen || len(s.Spec.Ports) == 0 })
	rank := func(s corev1.Service) int {
		return slices.Index([]bool{s.Name == chosen, s.Spec.ClusterIP != corev1.ClusterIPNone, true}, true)
	}
	slices.SortStableFunc(found, func(a, b corev1.Service) int { return cmp.Compare(rank(a), rank(b)) })
	return found, nil
}

// Forward leads each of the forward's local ports to the instance's own port.
func (m Manager) Forward(ctx context.Context, name string, forward kube.Forward) error {
	i, err := m.load(ctx, name)
	if err != nil {
		return err
	}
	endpoints, err := i.endpoints(ctx)
	if err != nil {
		return err
	}
	if len(endpoints) == 0 || len(endpoints[0].Spec.Selector) == 0 {
		return fault.NotFound.Errorf("%s does not run in this cluster", name).Advise("See where it is: kubectl epinio service credentials %s", name)
	}
	service := endpoints[0]
	pods, err := m.Cluster.CoreV1().Pods(m.Cluster.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set(service.Spec.Selector).String()})
	if err != nil {
		return err
	}
	ready := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return kube.Ready(&pod) })
	if ready < 0 {
		return fault.NotFound.Errorf("%s is not ready", name).Advise("See how it is doing: kubectl epinio service show %s", name)
	}
	remote, err := util.LookupContainerPortNumberByServicePort(service, pods.Items[ready], service.Spec.Ports[0].Port)
	if err != nil {
		return err
	}
	forward.Pod = pods.Items[ready].Name
	if forward.Ports = slices.Clone(forward.Ports); len(forward.Ports) == 0 {
		forward.Ports = []string{""}
	}
	for n, local := range forward.Ports {
		forward.Ports[n] = fmt.Sprint(local, ":", remote)
	}
	return m.Cluster.Forward(ctx, forward)
}
