package appplan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// sweepEvery is how many revisions pass between sweeps of images and charts, which take a while.
const sweepEvery = 5

// SweepDue reports whether going from one revision to another has made it time to remove unused images and charts.
func SweepDue(revisionBefore, revisionNow int) bool {
	return revisionBefore/sweepEvery != revisionNow/sweepEvery
}

// keptImages is how many of the images that have served stay within reach, whatever has come between.
const keptImages = 5

// Protected returns the revisions that pruning must leave: the one that runs, the one that a rollback would go to, and
// the last with each of the last images that served.
func Protected(versions []Version) []int {
	versions = stableOnly(versions)
	numbers := lastOfEachImage(versions, keptImages)
	for _, running := range slices.Backward(versions) {
		if running.Ran() {
			previous, _ := lastServed(versions, func(v Version) bool {
				return otherVersion(v.Values.Record, running.Values.Record)
			})
			return append(numbers, running.Number, previous.Number)
		}
	}
	return numbers
}

func lastOfEachImage(versions []Version, count int) []int {
	var numbers []int
	seen := map[string]bool{}
	for _, v := range slices.Backward(versions) {
		if image := v.Values.Record.Image.Reference; v.Served() && !seen[image] && len(seen) < count {
			seen[image] = true
			numbers = append(numbers, v.Number)
		}
	}
	return numbers
}

// Pruning returns the steps that free an app's space in the built-in registry. With keep above zero, they first give up
// every revision whose image is neither in use nor among that many that served last.
func Pruning(name string, versions []Version, keep int) []step.Step {
	head := versions[len(versions)-1].Values
	kept := []string{"", head.Record.Image.Reference, head.Epinio.ImageURL}
	last := lastOfEachImage(stableOnly(versions), keep)
	for _, v := range versions {
		if slices.Contains(last, v.Number) {
			kept = append(kept, v.Values.Record.Stable().Image.Reference)
		}
	}
	var steps []step.Step
	for _, v := range versions {
		images := []string{v.Values.Record.Image.Reference, v.Values.Epinio.ImageURL}
		if keep > 0 && len(appspec.Without(images, kept...)) > 0 {
			steps = append(steps, step.Step{Kind: step.DeleteRevision, Name: name, Revision: v.Number})
		}
	}
	return append(steps, step.PruneImages.On(name))
}

// InUse are the digests of what an app's revisions refer to.
type InUse struct{ Charts, Images []string }

// Referenced returns what a sweep must keep. It returns false if a revision uses a feature that this plugin does not
// know, since that may refer to more.
func Referenced(versions []Version) (InUse, bool) {
	var used InUse
	for _, v := range versions {
		record := v.Values.Record
		if record.CheckChangeable("", appspec.Features.Names()) != nil {
			return InUse{}, false
		}
		used.Charts = append(used.Charts, record.Chart.Digest)
		for _, reference := range []string{record.Image.Reference, v.Values.Epinio.ImageURL} {
			if _, digest, ok := strings.Cut(reference, "@"); ok {
				used.Images = append(used.Images, digest)
			}
		}
	}
	return InUse{Charts: appspec.Set(used.Charts), Images: appspec.Set(used.Images)}, true
}

// UnusedSecrets picks, from the Secrets that hold an app's variables, those of earlier revisions that no pod needs.
func UnusedSecrets(secrets []string, current appspec.Workload, pods []corev1.Pod) []string {
	needed := []string{current.EnvironmentSecret, current.DerivedSecret}
	if canary := current.Canary; canary != nil {
		needed = append(needed, canary.Values.Workload.EnvironmentSecret, canary.Values.Workload.DerivedSecret)
	}
	for _, pod := range pods {
		mayStartContainers := pod.DeletionTimestamp == nil && !podstatus.Finished(&pod)
		if mayStartContainers {
			needed = append(needed, variableSecrets(pod.Spec)...)
		}
	}
	return appspec.Without(secrets, needed...)
}

func variableSecrets(pod corev1.PodSpec) []string {
	var secrets []string
	for _, container := range pod.Containers {
		for _, source := range container.EnvFrom {
			if source.SecretRef != nil {
				secrets = append(secrets, source.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				secrets = append(secrets, from.SecretKeyRef.Name)
			}
		}
	}
	return secrets
}

// BuiltImages returns the newest image of each repository that was pushed to for an app.
// An image that the user gave is not ours, and is never among them.
func BuiltImages(versions []Version) []appspec.Image {
	var images []appspec.Image
	seen := map[string]bool{}
	for _, v := range slices.Backward(versions) {
		image := v.Values.Record.Image
		repository, _, _ := strings.Cut(image.Pushed, "@")
		if repository != "" && !seen[repository] {
			seen[repository] = true
			images = append(images, image)
		}
	}
	return images
}
