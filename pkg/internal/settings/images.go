package settings

import (
	"errors"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// A Prefix is a registry's host with an optional path, below which repositories are made.
// Its JSON form goes into the digest that decides a build, so the tags never change.
type Prefix struct {
	Host      string `json:"Host"`
	Path      string `json:"Path"`
	PlainHTTP bool   `json:"PlainHTTP"`
}

// ParsePrefix reads [http://]HOST[:PORT][/PATH].
func ParsePrefix(text string) (Prefix, error) {
	rest, plain := strings.CutPrefix(text, "http://")
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "https://"), "oci://")
	host, path, _ := strings.Cut(strings.TrimRight(rest, "/"), "/")
	prefix := Prefix{host, path, plain}
	// A first part without a dot or a port would silently mean Docker Hub.
	_, err := name.NewRepository(prefix.Join("app"), name.StrictValidation)
	if err != nil ||
		!strings.ContainsAny(host, ".:") {
		return Prefix{}, errors.New(
			"write a registry's host and an optional lowercase path, such as registry.example.com/team")
	}
	return prefix, nil
}

// Join returns the full name of a repository below the prefix.
func (p Prefix) Join(repository string) string {
	return strings.TrimSuffix(p.Host+"/"+p.Path, "/") + "/" + repository
}

// Mirrored returns where this site keeps an image. Only Docker Hub's are mirrored: all of our defaults are there.
func (s Settings) Mirrored(image string) string {
	mirror, err := ParsePrefix(s.ImageMirror)
	if err != nil {
		return image
	}
	reference, err := name.ParseReference(image)
	if err != nil || reference.Context().RegistryStr() != name.DefaultRegistry {
		return image
	}
	return mirror.Join(strings.TrimPrefix(reference.Name(), name.DefaultRegistry+"/"))
}
