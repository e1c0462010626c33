package image

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/buildpacks/lifecycle/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

const builderLabel = "io.buildpacks.builder.metadata"

// DefaultBuilder is upstream's, which exists for amd64 alone, or on arm64 Heroku's.
func DefaultBuilder(ctx context.Context, cluster *kube.Cluster) string {
	if found := Architectures(ctx, cluster); slices.Contains(found, "arm64") && !slices.Contains(found, "amd64") {
		return "heroku/builder:24"
	}
	return "paketobuildpacks/builder-jammy-full"
}

// Architectures returns those of the nodes. Most users may not list nodes, and then the API server's stands for them.
func Architectures(ctx context.Context, cluster *kube.Cluster) []string {
	var found []string
	if nodes, err := cluster.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 50}); err == nil {
		for _, node := range nodes.Items {
			found = append(found, node.Labels[corev1.LabelArchStable])
		}
	} else if version, err := cluster.Discovery().ServerVersion(); err == nil {
		found = append(found, strings.TrimPrefix(version.Platform, "linux/"))
	}
	return appspec.Set(found)
}

// Builder describes a builder. What is known of it stands as long as its digest does, or cannot be had.
func (i Inspector) Builder(ctx context.Context, builder string, known appspec.Builder) (appspec.Builder, error) {
	mirrored := i.Settings.Mirrored(builder)
	same := known.Name == builder && known.RunImage == i.RunImage(known.OwnRunImage)
	if same {
		if pinned, err := i.Resolve(ctx, mirrored); err != nil || pinned == known.Reference {
			return known, nil //nolint:nilerr // only a probe could tell, and "app restage" asks for one
		}
	}
	var b appspec.Builder
	found, err := i.read(ctx, mirrored)
	if err == nil {
		b, err = fromConfig(found, i.Report)
	} else {
		b, err = i.probeBuilder(ctx, mirrored)
	}
	if err != nil {
		return appspec.Builder{}, err
	}
	b.Name, b.RunImage = builder, i.RunImage(b.OwnRunImage)
	run, err := i.inspect(ctx, b.RunImage, fault.BuildFailed)
	b.RunUser = run.User
	return b, err
}

// RunImage returns the run image that applies to a builder with this one of its own.
func (i Inspector) RunImage(own string) string {
	return i.Settings.Mirrored(cmp.Or(i.Settings.RunImage, own))
}

// builderMetadata is the part of pack's label that we need.
type builderMetadata struct {
	Buildpacks []struct{ ID, Version string }
	Extensions []struct{ ID string }
	Images     []struct{ Image string }
	Stack      struct{ RunImage struct{ Image string } }
	Lifecycle  struct {
		APIs struct{ Platform struct{ Supported []string } }
	}
}

func fromConfig(c config, report progress.Reporter) (appspec.Builder, error) {
	var metadata builderMetadata
	if err := json.Unmarshal([]byte(c.Labels[builderLabel]), &metadata); err != nil {
		return appspec.Builder{}, notBuilder(c.pinned, "it has no label "+builderLabel)
	}
	if len(metadata.Extensions) > 0 {
		report.Warnf("the builder's image extensions, such as %s, "+
			"need root and are not applied; an app that relies on them will not build",
			metadata.Extensions[0].ID)
	}
	facts := builderFacts{
		runImage:     metadata.Stack.RunImage.Image,
		platformAPIs: metadata.Lifecycle.APIs.Platform.Supported, buildpacks: map[string]string{},
	}
	if len(metadata.Images) > 0 {
		facts.runImage = metadata.Images[0].Image
	}
	for _, buildpack := range metadata.Buildpacks {
		facts.addBuildpack(buildpack.ID, buildpack.Version)
	}
	for _, variable := range c.Env {
		switch key, value, _ := strings.Cut(variable, "="); key {
		case "CNB_USER_ID":
			facts.uid = value
		case "CNB_GROUP_ID":
			facts.gid = value
		}
	}
	return facts.builder(c.pinned, c.architecture)
}

// builderFacts are as a label or a probe gives them.
type builderFacts struct {
	uid, gid, runImage string
	platformAPIs       []string
	buildpacks         map[string]string
	otherVersions      []string
}

func (f *builderFacts) addBuildpack(id, version string) {
	if other, has := f.buildpacks[id]; has && other != version {
		f.otherVersions = append(f.otherVersions, id+"@"+other)
	}
	f.buildpacks[id] = version
}

func (f builderFacts) builder(pinned, architecture string) (appspec.Builder, error) {
	b := appspec.Builder{
		Reference: pinned, Architecture: architecture, OwnRunImage: f.runImage,
		Buildpacks: f.buildpacks, OtherVersions: f.otherVersions,
	}
	var uidErr, gidErr error
	b.UID, uidErr = strconv.ParseInt(f.uid, 10, 32)
	b.GID, gidErr = strconv.ParseInt(f.gid, 10, 32)
	if uidErr != nil || gidErr != nil || b.UID <= 0 {
		return appspec.Builder{}, notBuilder(pinned, "it names no user other than root in CNB_USER_ID and CNB_GROUP_ID")
	}
	if b.OwnRunImage == "" {
		return appspec.Builder{}, notBuilder(pinned, "it names no run image")
	}
	for _, version := range api.Platform.Supported { // oldest first
		if slices.Contains(f.platformAPIs, version.String()) {
			b.PlatformAPI = version.String()
		}
	}
	if b.PlatformAPI == "" {
		return appspec.Builder{}, notBuilder(pinned,
			"its lifecycle has none of the Platform APIs "+api.Platform.Supported.String())
	}
	return b, nil
}

func notBuilder(image, reason string) error {
	repository, _, _ := strings.Cut(image, "@")
	return fault.Invalid.Errorf("%s cannot be used as a builder: %s", repository, reason).
		Advise("Give --builder-image a current Cloud Native Buildpacks builder. " +
			"To run an image as it is, use --container-image-url.")
}
