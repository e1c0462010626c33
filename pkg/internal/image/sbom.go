package image

import (
	"archive/tar"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// A SBOM is one buildpack's bill of materials, for itself or for one layer, in one format.
type SBOM struct {
	// Source is BUILDPACK or BUILDPACK/LAYER.
	Source string `json:"source"`
	// Format is cdx, spdx or syft.
	Format   string          `json:"format"`
	Document json.RawMessage `json:"document"`
}

const sbomLimit = 256 << 20

// SBOMs returns those that the buildpacks have left in an image for what runs.
func SBOMs(image v1.Image) ([]SBOM, error) {
	provenance, err := ProvenanceOf(image)
	if err != nil || provenance.SBOM.SHA == "" {
		return nil, err
	}
	id, err := v1.NewHash(provenance.SBOM.SHA)
	if err != nil {
		return nil, err
	}
	layer, err := image.LayerByDiffID(id)
	if err != nil {
		return nil, err
	}
	content, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var sboms []SBOM
	for archive := tar.NewReader(io.LimitReader(content, sbomLimit)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return sboms, nil
		} else if err != nil {
			return nil, err
		}
		_, source, _ := strings.Cut(path.Dir(header.Name), "/sbom/launch/")
		format := strings.TrimSuffix(strings.TrimPrefix(path.Base(header.Name), "sbom."), ".json")
		if !slices.Contains([]string{"cdx", "spdx", "syft"}, format) {
			continue
		}
		document, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		if json.Valid(document) {
			sboms = append(sboms, SBOM{source, format, document})
		}
	}
}

// A Component is one line of a bill.
type Component struct{ Name, Version, Source string }

// Components lists what the bills name, once each, whichever format they are in.
func Components(sboms []SBOM) []Component {
	var all []Component
	for _, bill := range sboms {
		type item struct{ Name, Version, VersionInfo string }
		var document struct{ Components, Packages, Artifacts []item }
		if json.Unmarshal(bill.Document, &document) != nil {
			continue
		}
		for _, found := range slices.Concat(document.Components, document.Packages, document.Artifacts) {
			all = append(all, Component{found.Name, found.Version + found.VersionInfo, bill.Source})
		}
	}
	slices.SortFunc(all, func(a, b Component) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Source, b.Source))
	})
	return slices.Compact(all)
}
