package registry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// provenAnnotation is on the Deployment once a node has been seen to reach the registry.
const provenAnnotation = "epinio.io/proven"

// Builtin is a namespace's own registry, for users who have no other.
type Builtin struct {
	Cluster  *kube.Cluster
	Settings settings.Settings
	Policy   podpolicy.Policy
	Report   progress.Reporter

	service    *corev1.Service
	deployment *appsv1.Deployment
	isNew      bool
}

// Start creates what is missing, and returns the address for nodes. It does not wait.
func (b *Builtin) Start(ctx context.Context) (settings.Prefix, error) {
	var err error
	b.service, err = kube.Ensure(ctx, b.Cluster.CoreV1().Services(b.Cluster.Namespace), builtinService())
	if err != nil {
		return settings.Prefix{}, fault.Explain(fmt.Errorf("starting the built-in registry: %w", err)).Advise(useAnother)
	}
	if err := checkOurs("Service", b.service); err != nil {
		return settings.Prefix{}, err
	}
	// The Deployment is read first. One that appears later is of someone who starts it alongside, with the same Secret.
	found, err := b.findDeployment(ctx)
	if err != nil {
		return settings.Prefix{}, err
	}
	newPassword, err := b.ensureSecret(ctx)
	if err != nil {
		return settings.Prefix{}, err
	}
	return nodeAddress(b.service), b.ensureDeployment(ctx, found, newPassword)
}

// checkOurs refuses an object that only has the registry's name.
func checkOurs(kind string, object metav1.Object) error {
	if labels.SelectorFromValidatedSet(builtinLabels()).Matches(labels.Set(object.GetLabels())) {
		return nil
	}
	return fault.InUse.Errorf("the built-in registry needs the name of the %s %s, which belongs to something else",
		kind, builtinName).
		Advise("Rename that, or use another registry: --registry HOST/PATH.")
}

func (b *Builtin) ensureSecret(ctx context.Context) (created bool, err error) {
	wanted, err := builtinSecret(b.service)
	if err != nil {
		return false, err
	}
	found, err := kube.Ensure(ctx, b.Cluster.CoreV1().Secrets(b.Cluster.Namespace), wanted)
	if err != nil {
		return false, err
	}
	return bytes.Equal(found.Data["htpasswd"], wanted.Data["htpasswd"]), checkOurs("Secret", found)
}

// findDeployment returns nil if there is none.
func (b *Builtin) findDeployment(ctx context.Context) (*appsv1.Deployment, error) {
	found, err := b.Cluster.AppsV1().Deployments(b.Cluster.Namespace).Get(ctx, builtinName, metav1.GetOptions{})
	if err != nil {
		return nil, kube.IgnoreNotFound(err)
	}
	return found, checkOurs("Deployment", found)
}

func (b *Builtin) ensureDeployment(ctx context.Context, found *appsv1.Deployment, newPassword bool) error {
	deployments := b.Cluster.AppsV1().Deployments(b.Cluster.Namespace)
	if found != nil && !newPassword && ptr.Deref(found.Spec.Replicas, 1) > 0 {
		b.deployment = found
		return nil
	}
	if found != nil { // it is scaled down, or knows a lost password
		if err := deployments.Delete(ctx, builtinName, kube.Only(found)); err != nil && !kube.Unavailable(err) &&
			!apierrors.IsConflict(err) {
			return err
		}
	}

	wanted := builtinDeployment(b.service, b.Settings, b.Policy)
	b.isNew = !b.hasVolume(ctx)
	if b.isNew {
		b.Report.Notef(
			"No registry is set, so one is started in this namespace (%s). To use your own, pass --registry.", builtinName)
	} else { // only its Deployment was lost, and a failed proof must not cost the images
		wanted.Annotations = map[string]string{provenAnnotation: "true"}
	}
	if b.Settings.Storage {
		if _, err := b.Cluster.EnsureClaim(ctx, builtinClaim(b.service, b.Settings)); err != nil {
			return err
		}
	}
	var err error
	b.deployment, err = kube.Ensure(ctx, deployments, wanted)
	return err
}

// builtinIsGone reports whether nodes can no longer pull an image from the built-in registry, whatever it holds.
func builtinIsGone(ctx context.Context, cluster *kube.Cluster, image appspec.Image) bool {
	service, serviceErr := cluster.CoreV1().Services(cluster.Namespace).Get(ctx, builtinName, metav1.GetOptions{})
	deployment, deploymentErr := cluster.AppsV1().Deployments(cluster.Namespace).Get(ctx, builtinName, metav1.GetOptions{})
	_, secretErr := cluster.CoreV1().Secrets(cluster.Namespace).Get(ctx, builtinName, metav1.GetOptions{})
	if err := cmp.Or(serviceErr, deploymentErr, secretErr); err != nil {
		return apierrors.IsNotFound(err)
	}
	return checkOurs("Service", service) != nil || ptr.Deref(deployment.Spec.Replicas, 1) == 0 ||
		!strings.HasPrefix(image.Reference, nodeAddress(service).Host+"/")
}

const useAnother = "Use a registry that the nodes can reach: " +
	"--registry HOST/PATH, with --registry-secret if it needs a login."

// Proven reports whether the started registry is known to work.
func (b *Builtin) Proven() bool { return b.deployment.Annotations[provenAnnotation] != "" }

// Prove waits for a new registry and has a node pull from it. A registry that fails this is removed.
func (b *Builtin) Prove(ctx context.Context, app string) error {
	object, err := readiness.OfDeployment(b.deployment)
	if err == nil {
		err = readiness.Await(ctx, b.Cluster, readiness.Wait{
			What: "the built-in registry", Objects: []*unstructured.Unstructured{object},
		}, b.Report)
	}
	if err == nil {
		pull := TestPull{App: app, Secret: builtinName, Policy: b.Policy, Report: b.Report, Patience: PullPatience}
		pull.Image, err = b.pushTestImage(ctx)
		pushed := err == nil
		if pushed {
			err = pull.Run(ctx, b.Cluster)
		}
		if !pushed || errors.Is(err, ErrPullUnanswered) { // the rollout will tell instead
			b.Report.Notef("It could not be tested whether nodes can pull from the built-in registry: %v", err)
			return ctx.Err()
		}
	}
	if err == nil {
		_, err = b.Cluster.AppsV1().Deployments(b.Cluster.Namespace).Patch(ctx, builtinName, types.MergePatchType,
			fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, provenAnnotation), metav1.PatchOptions{})
		return err
	}
	failure := fault.Explain(err)
	// After a timeout, one that has no volume holds nothing, and would keep the next attempt from using other settings.
	if failure.Kind != fault.RolloutFailed && (failure.Kind != fault.TimedOut || b.hasVolume(ctx)) {
		return err
	}
	b.remove(ctx)
	if failure.Kind == fault.TimedOut {
		return err
	}
	return fault.Failed.Errorf("the built-in registry does not work on this cluster, and was removed: %s", err.Error()).
		Showing(failure.Evidence...).
		Advise("Nodes reach it by a NodePort on localhost, which needs kube-proxy in iptables mode.").Advise(useAnother)
}

// RemoveIfUnused removes a registry that Start has only just made, unless an app has been pushed meanwhile.
func (b *Builtin) RemoveIfUnused(ctx context.Context) {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	claims, err := b.Cluster.CoreV1().PersistentVolumeClaims(b.Cluster.Namespace).List(ctx, names.Staging.OfAll())
	newerThanRegistry := func(claim corev1.PersistentVolumeClaim) bool {
		return !claim.CreationTimestamp.Before(&b.service.CreationTimestamp)
	}
	if b.isNew && err == nil && !slices.ContainsFunc(claims.Items, newerThanRegistry) {
		b.remove(ctx)
	}
}

// remove waits a while for the objects to go, so that the next Start does not mistake them for its own.
func (b *Builtin) remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	core, namespace := b.Cluster.CoreV1(), b.Cluster.Namespace
	err := kube.IgnoreNotFound(core.Services(namespace).Delete(ctx, builtinName, kube.Cascade()))
	if err == nil {
		err = errors.Join(
			kube.AwaitGone(ctx, b.Cluster.AppsV1().Deployments(namespace), kube.Named(builtinName)),
			kube.AwaitGone(ctx, core.Secrets(namespace), kube.Named(builtinName)),
			kube.AwaitGone(ctx, core.PersistentVolumeClaims(namespace), kube.Named(builtinName)))
	}
	if err != nil {
		b.Report.Warnf("could not remove the built-in registry: %v", err)
	}
}

// hasVolume errs on the side of yes.
func (b *Builtin) hasVolume(ctx context.Context) bool {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	claim, err := b.Cluster.CoreV1().PersistentVolumeClaims(b.Cluster.Namespace).Get(ctx, builtinName, metav1.GetOptions{})
	return kube.IgnoreNotFound(err) != nil || err == nil && claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil
}

// IsBuiltin reports whether an image that was pushed under this name is in the namespace's built-in registry.
func IsBuiltin(pushed, namespace string) bool {
	return strings.HasPrefix(pushed, builtinAddress(namespace).Host+"/")
}

// builtinPod returns the registry's container, or nothing if it does not run.
func builtinPod(ctx context.Context, cluster *kube.Cluster) (kube.Container, bool, error) {
	pods, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, builtinPods())
	if err != nil {
		return kube.Container{}, false, err
	}
	i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return podstatus.Ready(&pod) })
	if i < 0 {
		return kube.Container{}, false, nil
	}
	return kube.Container{Pod: pods.Items[i].Name, Name: "registry"}, true, nil
}

// AwaitReady is for work that reaches a starting registry from this machine.
func AwaitReady(ctx context.Context, cluster *kube.Cluster) error {
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	pods := kube.Observe[*corev1.Pod](observer, cluster.CoreV1().Pods(cluster.Namespace), builtinPods())
	return observer.Until(func() (bool, error) { return slices.ContainsFunc(pods(), podstatus.Ready), nil })
}

func builtinPods() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labels.Set(builtinLabels()).String()}
}
