// Package image finds out what a builder or an app's image needs in order to run. It asks the registry from this machine,
// and where that fails it asks a node.
package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/buildpacks/lifecycle/api"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/app"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

const (
	builderLabel = "io.buildpacks.builder.metadata"
	// LifecycleLabel is on every image that buildpacks made.
	LifecycleLabel = "io.buildpacks.lifecycle.metadata"

	// patience is how long a registry may take before a node is asked instead.
	patience = 10 * time.Second
)

// ErrNeedsProbe is returned in place of asking a node, when nothing may be written.
var ErrNeedsProbe = errors.New("this machine cannot read the image")

// An Inspector reads images for one app.
type Inspector struct {
	Cluster  *kube.Cluster
	App      string
	Login    registry.Login
	Settings settings.Settings
	Policy   kube.Policy
	Report   progress.Reporter
	ReadOnly bool
}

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
	return app.Set(found)
}

// Builder describes a builder. What is known of it stands as long as its digest does, or cannot be had.
func (i Inspector) Builder(ctx context.Context, builder string, known app.Builder) (app.Builder, error) {
	mirrored := i.Settings.Mirrored(builder)
	same := known.Name == builder && known.RunImage == i.RunImage(known.OwnRunImage)
	if same {
		if pinned, err := i.Resolve(ctx, mirrored); err != nil || pinned == known.Reference {
			return known, nil //nolint:nilerr // only a probe could tell, and "app restage" asks for one
		}
	}
	var b app.Builder
	found, err := i.read(ctx, mirrored)
	if err == nil {
		b, err = fromConfig(found)
	} else {
		b, err = i.probeBuilder(ctx, mirrored)
	}
	if err != nil {
		return app.Builder{}, err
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

// Given describes an image that the user named, pinned to the digest that it has now.
func (i Inspector) Given(ctx context.Context, image string) (app.Image, error) {
	return i.inspect(ctx, i.Settings.Mirrored(image), fault.RolloutFailed)
}

func (i Inspector) inspect(ctx context.Context, image string, kind fault.Kind) (app.Image, error) {
	found, err := i.read(ctx, image)
	if err != nil {
		return i.probeImage(ctx, image, kind)
	}
	return app.Image{
		Reference: found.pinned, PullSecret: i.Login.Secret, Architecture: found.architecture,
		User: found.User, Launcher: found.Labels[LifecycleLabel] != "",
	}, nil
}

// Resolve returns an image's name with the digest that it has now.
func (i Inspector) Resolve(ctx context.Context, image string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reference, err := name.ParseReference(image)
	if err != nil {
		return "", err
	}
	descriptor, err := remote.Head(reference, i.Login.Options(ctx)...)
	if err != nil {
		return "", err
	}
	return pin(reference, descriptor.Digest.String()), nil
}

// pin spells Docker Hub as nodes and pull Secrets know it.
func pin(reference name.Reference, digest string) string {
	pinned := reference.Context().Name() + "@" + digest
	if rest, ok := strings.CutPrefix(pinned, name.DefaultRegistry+"/"); ok {
		return "docker.io/" + rest
	}
	return pinned
}

type config struct {
	v1.Config
	pinned       string
	architecture string // empty if there are several
}

func (i Inspector) read(ctx context.Context, image string) (config, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reference, err := name.ParseReference(image)
	if err != nil {
		return config{}, err
	}
	descriptor, err := remote.Get(reference, i.Login.Options(ctx)...)
	if err != nil {
		return config{}, err
	}
	one, several, err := anyLinuxImage(descriptor)
	if err != nil {
		return config{}, err
	}
	file, err := one.ConfigFile()
	if err != nil {
		return config{}, err
	}
	found := config{Config: file.Config, pinned: pin(reference, descriptor.Digest.String())}
	if !several {
		found.architecture = file.Architecture
	}
	return found, nil
}

func anyLinuxImage(descriptor *remote.Descriptor) (image v1.Image, several bool, err error) {
	if !descriptor.MediaType.IsIndex() {
		image, err = descriptor.Image()
		return image, false, err
	}
	index, err := descriptor.ImageIndex()
	if err != nil {
		return nil, false, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, false, err
	}
	linux := slices.DeleteFunc(manifest.Manifests, func(d v1.Descriptor) bool { return d.Platform == nil || d.Platform.OS != "linux" })
	if len(linux) == 0 {
		return nil, false, errors.New("it has no image for Linux")
	}
	image, err = index.Image(linux[0].Digest)
	return image, len(linux) > 1, err
}

// builderMetadata is the part of pack's label that we need.
type builderMetadata struct {
	Buildpacks []struct{ ID, Version string }
	Images     []struct{ Image string }
	Stack      struct{ RunImage struct{ Image string } }
	Lifecycle  struct {
		APIs struct{ Platform struct{ Supported []string } }
	}
}

func fromConfig(c config) (app.Builder, error) {
	var metadata builderMetadata
	if err := json.Unmarshal([]byte(c.Labels[builderLabel]), &metadata); err != nil {
		return app.Builder{}, notBuilder(c.pinned, "it has no label "+builderLabel)
	}
	facts := builderFacts{runImage: metadata.Stack.RunImage.Image, platformAPIs: metadata.Lifecycle.APIs.Platform.Supported, buildpacks: map[string]string{}}
	if len(metadata.Images) > 0 {
		facts.runImage = metadata.Images[0].Image
	}
	for _, buildpack := range metadata.Buildpacks {
		facts.buildpacks[buildpack.ID] = buildpack.Version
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
}

func (f builderFacts) builder(pinned, architecture string) (app.Builder, error) {
	b := app.Builder{Reference: pinned, Architecture: architecture, OwnRunImage: f.runImage, Buildpacks: f.buildpacks}
	var uidErr, gidErr error
	b.UID, uidErr = strconv.ParseInt(f.uid, 10, 32)
	b.GID, gidErr = strconv.ParseInt(f.gid, 10, 32)
	if uidErr != nil || gidErr != nil || b.UID <= 0 {
		return app.Builder{}, notBuilder(pinned, "it names no user other than root in CNB_USER_ID and CNB_GROUP_ID")
	}
	if b.OwnRunImage == "" {
		return app.Builder{}, notBuilder(pinned, "it names no run image")
	}
	for _, version := range api.Platform.Supported { // oldest first
		if slices.Contains(f.platformAPIs, version.String()) {
			b.PlatformAPI = version.String()
		}
	}
	if b.PlatformAPI == "" {
		return app.Builder{}, notBuilder(pinned, "its lifecycle has none of the Platform APIs "+api.Platform.Supported.String())
	}
	return b, nil
}

func notBuilder(image, reason string) error {
	repository, _, _ := strings.Cut(image, "@")
	return fault.Invalid.Errorf("%s cannot be used as a builder: %s", repository, reason).
		Advise("Give --builder-image a current Cloud Native Buildpacks builder. To run an image as it is, use --container-image-url.")
}
