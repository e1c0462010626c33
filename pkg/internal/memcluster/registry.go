package memcluster

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// The registry, and the images that it starts with.
const (
	RegistryHost = "registry.test"
	Builder      = RegistryHost + "/builder:1"
	// PlainImage is an app that no buildpack made.
	PlainImage = RegistryHost + "/plain:1"

	runImage = RegistryHost + "/run:1"
	// contentLabel stands for the layers of an app.
	contentLabel = "test.content"
)

// A Registry is go-containerregistry's own, reached with no network. It answers for every host.
type Registry struct{ handler http.Handler }

func newRegistry() *Registry {
	r := &Registry{registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.PatchRunImage("first")
	r.push(PlainImage, empty.Image, v1.Config{User: "1000"})
	defaults, err := settings.Merge()
	must(err)
	r.push(defaults.KanikoImage, empty.Image, v1.Config{})
	r.push(Builder, empty.Image, v1.Config{
		Env: []string{"CNB_USER_ID=1001", "CNB_GROUP_ID=1000"},
		Labels: map[string]string{"io.buildpacks.builder.metadata": `{
			"images": [{"image": "` + runImage + `"}],
			"buildpacks": [{"id": "test/static", "version": "1"}],
			"lifecycle": {"apis": {"platform": {"supported": ["0.12"]}}}
		}`},
	})
	return r
}

// RoundTrip implements http.RoundTripper.
func (r *Registry) RoundTrip(request *http.Request) (*http.Response, error) {
	received := request.Clone(request.Context())
	if received.Body == nil {
		received.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, received)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

// Has reports whether an image can be pulled.
func (r *Registry) Has(image string) bool {
	reference, err := name.ParseReference(image)
	if err == nil {
		_, err = remote.Head(reference, remote.WithTransport(r))
	}
	return err == nil
}

// PatchRunImage publishes a run image with other content, so that apps can be rebased.
func (r *Registry) PatchRunImage(content string) {
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	})
	must(err)
	base, err := mutate.AppendLayers(empty.Image, layer)
	must(err)
	r.push(runImage, base, v1.Config{User: "1002:1000"})
}

func (r *Registry) push(tag string, base v1.Image, config v1.Config) name.Digest {
	reference, err := name.NewTag(tag)
	must(err)
	image, err := mutate.Config(base, config)
	must(err)
	must(remote.Write(reference, image, remote.WithTransport(r)))
	digest, err := image.Digest()
	must(err)
	return reference.Digest(digest.String())
}

func (r *Registry) pull(image string) (v1.Image, *v1.ConfigFile) {
	reference, err := name.ParseReference(image)
	must(err)
	pulled, err := remote.Image(reference, remote.WithTransport(r))
	must(err)
	config, err := pulled.ConfigFile()
	must(err)
	return pulled, config
}

// pushApp puts some content on the present run image, with the label that the lifecycle writes.
func (r *Registry) pushApp(tag, content string) name.Digest {
	base, config := r.pull(runImage)
	const metadata = `{"buildpacks": [{"key": "test/static", "version": "1"}],
		"runImage": {"reference": %q, "topLayer": %q}}`
	return r.push(tag, base, v1.Config{User: config.Config.User, Labels: map[string]string{
		"io.buildpacks.lifecycle.metadata": fmt.Sprintf(metadata, runImage, config.RootFS.DiffIDs[0]),
		contentLabel:                       content,
	}})
}

func (r *Registry) contentOf(image string) string {
	_, config := r.pull(image)
	return config.Config.Labels[contentLabel]
}
