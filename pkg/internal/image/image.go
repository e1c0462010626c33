// Package image finds out what a builder or an app's image needs in order to run.
// It asks the registry from this machine, and where that fails it asks a node.
package image

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

const (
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
	Policy   podpolicy.Policy
	Report   progress.Reporter
	ReadOnly bool
}

// Given describes an image that the user named, pinned to the digest that it has now.
func (i Inspector) Given(ctx context.Context, image string) (appspec.Image, error) {
	return i.inspect(ctx, i.Settings.Mirrored(image), fault.RolloutFailed)
}

func (i Inspector) inspect(ctx context.Context, image string, kind fault.Kind) (appspec.Image, error) {
	found, err := i.read(ctx, image)
	if err != nil {
		return i.probeImage(ctx, image, kind)
	}
	return appspec.Image{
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
	linux := slices.DeleteFunc(manifest.Manifests, func(d v1.Descriptor) bool {
		return d.Platform == nil || d.Platform.OS != "linux"
	})
	if len(linux) == 0 {
		return nil, false, errors.New("it has no image for Linux")
	}
	image, err = index.Image(linux[0].Digest)
	return image, len(linux) > 1, err
}
