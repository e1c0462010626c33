//go:build cluster

package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

// onHost gives an image of a test registry the address by which this machine reaches it.
func onHost(image string) string {
	return strings.NewReplacer("registry.localhost:", "127.0.0.1:", "private.localhost:", "127.0.0.1:").Replace(image)
}

// copy-image FROM TO [FOLDER] copies an image or a docker archive, and adds a layer with that folder.
func copyImage(ts *testscript.TestScript, _ bool, args []string) {
	open, from := crane.Pull, onHost(args[0])
	if strings.HasSuffix(from, ".tar") {
		open, from = crane.Load, ts.MkAbs(from)
	}
	image, err := open(from)
	ts.Check(err)
	for _, file := range args[2:] {
		layer, err := crane.Layer(map[string][]byte{file + "/marker": nil})
		ts.Check(err)
		image, err = mutate.AppendLayers(image, layer)
		ts.Check(err)
	}
	ts.Check(crane.Push(image, onHost(args[1]), loginFor(ts, args[1])...))
}

func loginFor(ts *testscript.TestScript, image string) []crane.Option {
	if !strings.HasPrefix(image, ts.Getenv("PRIVATE_REGISTRY")) {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ts.ReadFile(ts.Getenv("PRIVATE_REGISTRY_CA"))))
	return []crane.Option{
		crane.WithAuth(&authn.Basic{
			Username: ts.Getenv("PRIVATE_REGISTRY_USER"), Password: ts.Getenv("PRIVATE_REGISTRY_PASSWORD"),
		}),
		crane.WithTransport(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}),
	}
}

// foreign-image FROM TO copies an image, and marks it as one for a processor that no node has.
func foreignImage(ts *testscript.TestScript, _ bool, args []string) {
	image, err := crane.Pull(onHost(args[0]))
	ts.Check(err)
	config, err := image.ConfigFile()
	ts.Check(err)
	config.Architecture = "s390x"
	image, err = mutate.ConfigFile(image, config)
	ts.Check(err)
	ts.Check(crane.Push(image, onHost(args[1])))
}

// app-layers IMAGE prints the digests of the layers that lie above the run image.
func appLayers(ts *testscript.TestScript, _ bool, args []string) {
	image, err := crane.Pull(onHost(args[0]))
	ts.Check(err)
	config, err := image.ConfigFile()
	ts.Check(err)
	var label struct{ RunImage struct{ TopLayer string } }
	ts.Check(json.Unmarshal([]byte(config.Config.Labels["io.buildpacks.lifecycle.metadata"]), &label))
	above := false
	for _, layer := range config.RootFS.DiffIDs {
		if above {
			fmt.Fprintln(ts.Stdout(), layer)
		}
		above = above || layer.String() == label.RunImage.TopLayer
	}
}

// image-files IMAGE prints the mode, owner and path of each entry in each of its layers.
func imageFiles(ts *testscript.TestScript, _ bool, args []string) {
	image, err := crane.Pull(onHost(args[0]))
	ts.Check(err)
	layers, err := image.Layers()
	ts.Check(err)
	for _, layer := range layers {
		content, err := layer.Uncompressed()
		ts.Check(err)
		archive := tar.NewReader(content)
		for entry, err := archive.Next(); !errors.Is(err, io.EOF); entry, err = archive.Next() {
			ts.Check(err)
			fmt.Fprintf(ts.Stdout(), "%v %d:%d %s\n", entry.FileInfo().Mode(), entry.Uid, entry.Gid, entry.Name)
		}
		ts.Check(content.Close())
	}
}

// image-has IMAGE TEXT wants the text in the image's configuration, or anywhere in a layer.
func imageHas(ts *testscript.TestScript, negated bool, args []string) {
	image, err := crane.Pull(onHost(args[0]), loginFor(ts, args[0])...)
	ts.Check(err)
	config, err := image.RawConfigFile()
	ts.Check(err)
	layers, err := image.Layers()
	ts.Check(err)
	all := bytes.NewBuffer(config)
	for _, layer := range layers {
		content, err := layer.Uncompressed()
		ts.Check(err)
		_, err = all.ReadFrom(content)
		ts.Check(errors.Join(err, content.Close()))
	}
	if bytes.Contains(all.Bytes(), []byte(args[1])) == negated {
		ts.Fatalf("the image has %q: %t", args[1], negated)
	}
}

// flux-valid FOLDER decodes each file strictly into Flux's own types, and prints its kind.
func fluxValid(ts *testscript.TestScript, _ bool, args []string) {
	scheme := runtime.NewScheme()
	ts.Check(helmv2.AddToScheme(scheme))
	ts.Check(sourcev1.AddToScheme(scheme))
	files, err := filepath.Glob(filepath.Join(ts.MkAbs(args[0]), "*"))
	ts.Check(err)
	for _, file := range files {
		object, kind, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().
			Decode([]byte(ts.ReadFile(file)), nil, nil)
		ts.Check(err)
		if release, ok := object.(*helmv2.HelmRelease); ok &&
			(release.HasChartRef() == release.HasChartTemplate() || release.Spec.Interval.Duration == 0) {
			ts.Fatalf("%s needs an interval, and one of chart and chartRef", file)
		}
		fmt.Fprintln(ts.Stdout(), kind.Kind)
	}
}

// wrote-nothing starts to watch the API server's audit log. "end-wrote-nothing" wants it to show
// requests by dev in the namespace since then, and no write among them but to the resources that it names.
func wroteNothing(ts *testscript.TestScript, _ bool, _ []string) {
	before, err := os.Stat(ts.Getenv("AUDIT_LOG"))
	ts.Check(err)
	ts.SetCmd("end-wrote-nothing", func(ts *testscript.TestScript, _ bool, allowed []string) {
		reads := 0
		for line := range strings.Lines(ts.ReadFile(ts.Getenv("AUDIT_LOG"))[before.Size():]) {
			var event struct {
				Verb, RequestURI string
				ObjectRef        struct{ Namespace, Resource string }
			}
			if json.Unmarshal([]byte(line), &event) != nil || event.ObjectRef.Namespace != ts.Getenv("NS") {
				continue
			}
			reads++
			if !slices.Contains([]string{"get", "list", "watch"}, event.Verb) &&
				!slices.Contains(allowed, event.ObjectRef.Resource) {
				ts.Fatalf("the audit log has a %s of %s", event.Verb, event.RequestURI)
			}
		}
		if reads == 0 {
			ts.Fatalf("the audit log has no request at all")
		}
	})
}
