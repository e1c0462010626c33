package oneoff

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubelabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

// BorrowPod returns the pod of one of an app's processes, whichever chart rendered it, for running something else once.
// It has one container, with no probe and no port.
func BorrowPod(objects []*unstructured.Unstructured, process string) (corev1.PodTemplateSpec, error) {
	template, err := podTemplate(objects, process)
	if err != nil {
		return template, err
	}
	template.Spec.TopologySpreadConstraints = nil
	// Karpenter would end a migration halfway to free its node.
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "karpenter.sh/do-not-disrupt", "true")
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	template.Spec.Containers = template.Spec.Containers[:1]
	container := &template.Spec.Containers[0]
	container.Args = nil
	container.Ports = nil
	container.Lifecycle = nil
	container.ReadinessProbe = nil
	container.LivenessProbe = nil
	container.StartupProbe = nil
	return template, nil
}

func (c Command) newJob(purpose string) (*batchv1.Job, error) {
	name := c.App
	template, err := BorrowPod(c.Objects, c.Process)
	if err != nil {
		return nil, err
	}
	// Other labels keep it out of the app's Service and its logs.
	labels := names.Command.Labels(name)
	labels[names.ProcessLabel] = purpose
	template.Labels = kubelabels.Merge(c.Labels, labels)
	template.Spec.Containers[0].Command = podpolicy.EscapeCommand(c.Words...)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: names.Job(name, purpose, names.NewID()), Labels: labels},
		Spec: batchv1.JobSpec{
			Template: template, BackoffLimit: new(int32(0)),
			// These two only matter when the client is killed.
			ActiveDeadlineSeconds: new(int64(24 * 60 * 60)), TTLSecondsAfterFinished: new(int32(600)),
		},
	}, nil
}

// podTemplate falls back on web, since not every chart knows other processes.
func podTemplate(objects []*unstructured.Unstructured, process string) (corev1.PodTemplateSpec, error) {
	var web *corev1.PodTemplateSpec
	for _, object := range objects {
		var template corev1.PodTemplateSpec
		content, found, _ := unstructured.NestedMap(object.Object, "spec", "template")
		if !found || runtime.DefaultUnstructuredConverter.FromUnstructured(content, &template) != nil {
			continue
		}
		switch own := cmp.Or(template.Labels[names.ProcessLabel], appspec.Web); {
		case len(template.Spec.Containers) == 0:
		case own == appspec.Web && template.Labels[names.ComponentLabel] == string(names.Application):
			web = cmp.Or(web, &template)
		case own != appspec.Web && own == process:
			return template, nil
		}
	}
	if web != nil {
		return *web, nil
	}
	return corev1.PodTemplateSpec{}, fault.Invalid.Errorf("the app's chart has no pod labelled %s=%s to run a command in",
		names.ComponentLabel, names.Application)
}
