package appspec

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Same reports whether two values would be stored alike.
func Same[T any](a, b T) bool { return bytes.Equal(canonical(a), canonical(b)) }

func canonical(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // only our own plain types come here
	}
	return encoded
}

// Digest hashes the JSON form of its arguments, in which equal things are equal bytes.
//
// Stored digests decide whether an app is built or restarted, so they must come out the same in every later version.
// Each field that goes into one therefore has a JSON tag, and a new field must be omitzero. A test holds both.
func Digest(parts ...any) string {
	sum := sha256.Sum256(canonical(parts))
	return hex.EncodeToString(sum[:])
}

// BuildPlatform is what buildpacks get besides the source.
// It travels with the upload, so no Secret or pod spec holds it.
type BuildPlatform struct {
	Environment map[string]string `json:"Environment"`
	// Group takes the place of the builder's order. Each buildpack has its version.
	Group []Buildpack `json:"Group"`
	// Files are for a Dockerfile, by their paths in the folder platform.
	Files map[string][]byte `json:"Files,omitzero"`
}

// BuildInputs are all that decides the result of a build. A push whose inputs have the stored digest builds nothing.
type BuildInputs struct {
	Source         string          `json:"source,omitzero"`
	Builder        string          `json:"builder,omitzero"`
	RunImage       string          `json:"runImage,omitzero"`
	Platform       BuildPlatform   `json:"platform,omitzero"`
	Bindings       []Binding       `json:"bindings,omitzero"`
	Registry       settings.Prefix `json:"registry,omitzero"`
	RegistrySecret string          `json:"registrySecret,omitzero"`
	RegistryPull   string          `json:"registryPull,omitzero"`
}

// Digest hashes the fields of format 1 by position, as that format did. Any later field follows them under its tag,
// and only if it is set, so adding one rebuilds nothing.
func (in BuildInputs) Digest() string {
	parts := []any{
		in.Source, in.Builder, in.RunImage, in.Platform, in.Bindings, in.Registry, in.RegistrySecret, in.RegistryPull,
	}
	later := in
	later.Source = ""
	later.Builder = ""
	later.RunImage = ""
	later.Platform = BuildPlatform{}
	later.Bindings = nil
	later.Registry = settings.Prefix{}
	later.RegistrySecret = ""
	later.RegistryPull = ""
	if !Same(later, BuildInputs{}) {
		parts = append(parts, later)
	}
	return Digest(parts...)
}
