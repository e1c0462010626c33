package services

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/util"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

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
		return fault.NotFound.Errorf("%s does not run in this cluster", name).
			Advise("See where it is: kubectl epinio service credentials %s", name)
	}
	if i.trustsLoopback() {
		i.release.Report.Warnf("through a forwarded port, %s accepts any password. "+
			"An update closes that, with a restart: kubectl epinio service update %[1]s --wait", name)
	}
	service := endpoints[0]
	pods, err := m.Cluster.CoreV1().Pods(m.Cluster.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: labels.Set(service.Spec.Selector).String(),
	})
	if err != nil {
		return err
	}
	ready := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return podstatus.Ready(&pod) })
	if ready < 0 {
		return fault.NotFound.Errorf("%s is not ready", name).
			Advise("See how it is doing: kubectl epinio service show %s", name)
	}
	remote, err := util.LookupContainerPortNumberByServicePort(service, pods.Items[ready], service.Spec.Ports[0].Port)
	if err != nil {
		return err
	}
	forward.Pod = pods.Items[ready].Name
	forward.Ports = slices.Clone(forward.Ports)
	if len(forward.Ports) == 0 {
		forward.Ports = []string{""}
	}
	for n, local := range forward.Ports {
		forward.Ports[n] = fmt.Sprint(local, ":", remote)
	}
	return m.Cluster.Forward(ctx, forward)
}

// trustsLoopback is true of a built-in PostgreSQL whose chart starts the image as it is, with no script of ours.
func (i instance) trustsLoopback() bool {
	objects, _ := i.history.Head().Objects() // the forward needs none of them
	return i.record().ChartDigest == "" && slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
		containers := kubeobj.Containers(kubeobj.PodSpec(object))
		return len(containers) > 0 && containers[0]["name"] == "postgresql" && containers[0]["command"] == nil
	})
}
