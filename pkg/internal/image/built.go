package image

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

// Provenance is what the lifecycle has written into an image that it made.
type Provenance struct {
	Buildpacks []struct {
		Key     string `json:"key"`
		Version string `json:"version"`
	} `json:"buildpacks"`
	RunImage struct {
		Reference string `json:"reference"`
		TopLayer  string `json:"topLayer"`
	} `json:"runImage"`
	SBOM struct {
		SHA string `json:"sha"`
	} `json:"sbom"`
}

// ErrNotBuilt means that no buildpack made an image.
var ErrNotBuilt = errors.New("the image was not made by buildpacks")

// ProvenanceOf reads an image's label.
func ProvenanceOf(image v1.Image) (Provenance, error) {
	var provenance Provenance
	config, err := image.ConfigFile()
	if err != nil {
		return provenance, err
	}
	label, ok := config.Config.Labels[LifecycleLabel]
	if !ok {
		return provenance, ErrNotBuilt
	}
	err = json.Unmarshal([]byte(label), &provenance)
	return provenance, err
}

// IsOn reports whether the image was built on exactly this run image.
func (p Provenance) IsOn(run v1.Image) (bool, error) {
	config, err := run.ConfigFile()
	if err != nil {
		return false, err
	}
	layers := config.RootFS.DiffIDs
	return len(layers) > 0 && layers[len(layers)-1].String() == p.RunImage.TopLayer, nil
}

// A Base is what an image was built on.
type Base struct {
	// Buildpacks are each ID@VERSION.
	Buildpacks []string
	// RunImage is by digest.
	RunImage string
	// Outdated says whether a newer run image is published. It is nil if that is not known.
	Outdated *bool
}

// BaseOf asks the registries about an app's image. On an error it still returns what it has found out.
func BaseOf(ctx context.Context, cluster *kube.Cluster, built appspec.Image) (Base, error) {
	if !built.Launcher {
		return Base{}, ErrNotBuilt
	}
	ctx, closeTunnel := context.WithTimeout(ctx, 30*time.Second)
	defer closeTunnel()
	content, err := registry.Open(ctx, cluster, built)
	if err != nil {
		return Base{}, err
	}
	provenance, err := ProvenanceOf(content)
	if err != nil {
		return Base{}, err
	}
	base := Base{RunImage: provenance.RunImage.Reference}
	for _, buildpack := range provenance.Buildpacks {
		base.Buildpacks = append(base.Buildpacks, buildpack.Key+"@"+buildpack.Version)
	}
	if built.Builder.OwnRunImage == "" {
		return base, nil
	}

	platform, err := settingstore.Load(ctx, cluster, nil)
	if err != nil {
		return base, err
	}
	newest, err := registry.Open(ctx, cluster, appspec.Image{
		Reference:    Inspector{Settings: platform}.RunImage(built.Builder.OwnRunImage),
		Architecture: built.Architecture, PullSecret: built.PullSecret,
	})
	if err != nil {
		return base, err
	}
	current, err := provenance.IsOn(newest)
	if err == nil {
		base.Outdated = new(!current)
	}
	return base, err
}
