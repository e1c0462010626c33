package catalogspec

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// BuiltinPrefix marks a chart that comes with the plugin.
const BuiltinPrefix = "builtin:"

// A Source is a chart's address. With no Repository, Chart is an archive's URL or builtin:NAME.
type Source struct {
	Repository, Chart string
	// Version may be a range. The empty one means the newest.
	Version string
	// Secret has username, password and ca.crt, or is a pull Secret.
	Secret string
}

// Locate reads the fields of a catalog entry.
func Locate(repository, chart, version, secret string) Source {
	if repository == "" && strings.HasPrefix(chart, "oci://") {
		last := strings.LastIndex(chart, "/")
		repository, chart = chart[:last], chart[last+1:]
	}
	if name, pinned, ok := strings.Cut(chart, ":"); ok && repository != "" {
		chart, version = name, cmp.Or(version, pinned)
	}
	return Source{strings.TrimRight(repository, "/"), chart, version, secret}
}

func (s Source) String() string {
	if s.Repository == "" {
		return s.Chart
	}
	return strings.TrimSuffix(s.Repository+"/"+s.Chart+":"+s.Version, ":")
}

// Check refuses an address from which no chart could be had.
func (s Source) Check() error {
	if s.Repository == "" && strings.HasPrefix(s.Chart, BuiltinPrefix) {
		return nil
	}
	address, err := url.Parse(cmp.Or(s.Repository, s.Chart))
	isURL := err == nil && address.Host != "" && slices.Contains([]string{"http", "https", "oci"}, address.Scheme)
	if s.Chart == "" || !isURL {
		return fault.Invalid.Errorf("%q is not a chart's address", s).
			Advise("Give an archive's URL, or a chart's name with an https:// or oci:// repository.")
	}
	if _, err := semver.NewConstraint(cmp.Or(s.Version, "*")); err != nil {
		return fault.Invalid.Errorf("%q is not a chart's version, or a range of them", s.Version)
	}
	return nil
}
