package chartrepo

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

// The media types of a chart in a registry.
const (
	configType  types.MediaType = "application/vnd.cncf.helm.config.v1+json"
	ContentType types.MediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// A tag cannot hold a version's plus sign, so Helm writes an underscore for it.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

func pull(ctx context.Context, source catalogspec.Source, login registry.Login) ([]byte, error) {
	repository, err := name.NewRepository(strings.TrimPrefix(source.Repository, "oci://") + "/" + source.Chart)
	if err != nil {
		return nil, err
	}
	options, version := login.Options(ctx), source.Version
	if _, err := semver.StrictNewVersion(version); err != nil {
		tags, err := remote.List(repository, options...)
		if err != nil {
			return nil, err
		}
		for i := range tags {
			tags[i] = strings.ReplaceAll(tags[i], "_", "+")
		}
		i, err := newest(tags, version)
		if err != nil {
			return nil, err
		}
		version = tags[i]
	}
	artifact, err := remote.Image(repository.Tag(tagOf(version)), options...)
	if err != nil {
		return nil, err
	}
	manifest, err := artifact.Manifest()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool { return layer.MediaType == ContentType })
	if i < 0 {
		return nil, errors.New("what is at that address is no Helm chart")
	}
	layer, err := artifact.LayerByDigest(manifest.Layers[i].Digest)
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return readAtMost(content, helm.ChartLimit)
}

// Push publishes a chart as "helm push" does, under its version.
func Push(repository name.Repository, chart *helm.Chart, options ...remote.Option) (name.Tag, error) {
	tag := repository.Tag(tagOf(chart.Version()))
	archive, err := chart.Archive()
	if err != nil {
		return tag, err
	}
	metadata, err := chart.Metadata()
	if err != nil {
		return tag, err
	}
	var descriptors []v1.Descriptor
	for _, blob := range []v1.Layer{static.NewLayer(metadata, configType), static.NewLayer(archive, ContentType)} {
		descriptor, err := partial.Descriptor(blob)
		if err == nil {
			err = remote.WriteLayer(repository, blob, options...)
		}
		if err != nil {
			return tag, err
		}
		descriptors = append(descriptors, *descriptor)
	}
	manifest, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: descriptors[0], Layers: descriptors[1:],
	})
	if err != nil {
		return tag, err
	}
	return tag, remote.Put(tag, rawManifest(manifest), options...)
}

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)        { return m, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
