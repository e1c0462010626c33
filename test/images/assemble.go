package main

import (
	"archive/tar"
	"bytes"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// A workshop knows where the parts of the images are.
type workshop struct {
	registry, layers, sources, serve string
	// demo leaves out all that pushing a static page does not need.
	demo bool

	opened map[string]v1.Layer // opening a layer hashes it, and the images share the large ones
}

// A recipe is one image: cached layers, then a layer of small files.
type recipe struct {
	name   string
	layers []string
	files  []file
	config v1.Config
}

// A file whose path ends in a slash is a folder.
type file struct {
	path     string
	text     string
	mode     int64
	uid, gid int
}

func (w *workshop) assemble(r recipe) (v1.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: r.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	var layers []v1.Layer
	for _, name := range r.layers {
		layer, err := w.cachedLayer(name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	if len(r.files) > 0 {
		top, err := layerOf(r.files)
		if err != nil {
			return nil, err
		}
		layers = append(layers, top)
	}
	return mutate.AppendLayers(image, layers...)
}

func (w *workshop) cachedLayer(name string) (v1.Layer, error) {
	if layer, ok := w.opened[name]; ok {
		return layer, nil
	}
	layer, err := tarball.LayerFromFile(filepath.Join(w.layers, "layer-"+name, "layer.tar.gz"))
	if err != nil {
		return nil, err
	}
	if w.opened == nil {
		w.opened = map[string]v1.Layer{}
	}
	w.opened[name] = layer
	return layer, nil
}

func layerOf(files []file) (v1.Layer, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, f := range files {
		header := &tar.Header{Name: f.path, Size: int64(len(f.text)), Mode: f.mode, Uid: f.uid, Gid: f.gid}
		if strings.HasSuffix(f.path, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(archive, f.text); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(buffer.Bytes())), nil
	})
}
