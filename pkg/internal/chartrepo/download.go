package chartrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

const indexLimit = 100 << 20

func download(ctx context.Context, source catalogspec.Source, login registry.Login) ([]byte, error) {
	switch {
	case source.Repository == "":
		return get(ctx, source.Chart, login, helm.ChartLimit)
	case strings.HasPrefix(source.Repository, "oci://"):
		return pull(ctx, source, login)
	default:
		return fromIndex(ctx, source, login)
	}
}

// get sends the login only to the host that it is for: an index may point anywhere.
func get(ctx context.Context, address string, login registry.Login, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if user, password, ok := login.Basic(request.URL.Host); ok {
		request.SetBasicAuth(user, password)
	}
	response, err := (&http.Client{Transport: login.Transport()}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", request.URL.Redacted(), response.Status)
	}
	return readAtMost(response.Body, limit)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return content, err
}

func fromIndex(ctx context.Context, source catalogspec.Source, login registry.Login) ([]byte, error) {
	text, err := get(ctx, source.Repository+"/index.yaml", login, indexLimit)
	if err != nil {
		return nil, err
	}
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if err := yaml.Unmarshal(text, &index); err != nil {
		return nil, fmt.Errorf("its index is damaged: %w", err)
	}
	var versions []string
	for _, entry := range index.Entries[source.Chart] {
		versions = append(versions, entry.Version)
	}
	i, err := newest(versions, source.Version)
	if err != nil {
		return nil, err
	}
	entry := index.Entries[source.Chart][i]
	base, err := url.Parse(source.Repository + "/")
	if err != nil || len(entry.URLs) == 0 {
		return nil, cmp.Or(err, errors.New("its index gives no URL for it"))
	}
	address, err := base.Parse(entry.URLs[0])
	if err != nil {
		return nil, err
	}
	if address.Scheme == "oci" {
		return pull(ctx, catalogspec.Locate("", address.String(), entry.Version, ""), login)
	}
	archive, err := get(ctx, address.String(), login, helm.ChartLimit)
	checksum := fmt.Sprintf("%x", sha256.Sum256(archive))
	if err == nil && entry.Digest != "" && checksum != strings.TrimPrefix(entry.Digest, "sha256:") {
		return nil, errors.New("the archive is not the one that the index describes")
	}
	return archive, err
}

// newest returns the position of the highest version within a range.
func newest(versions []string, wanted string) (int, error) {
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return 0, err
	}
	var best *semver.Version
	position := 0
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		if err == nil &&
			constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best, position = version, i
		}
	}
	if best == nil {
		return 0, errors.New("the repository has no such chart or version")
	}
	return position, nil
}
