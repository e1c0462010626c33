// Package format versions stored records, so that plugins of different ages can share an app or a service.
//
// A plugin decodes a record into a struct and writes it back, which erases the fields that it does not know.
// So a record names the features that it relies on, and a plugin that lacks one may read the record but not change it.
package format

import (
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// The formats. A new feature needs no new one.
const (
	// Plain is the format of a record that relies on no feature. Every version of the plugin can change it.
	Plain = 1
	// WithFeatures adds the list of features. A plugin that knows only Plain refuses it.
	WithFeatures = 2
)

// A Header is the start of every record.
type Header struct {
	Format   int      `json:"format"`
	Features []string `json:"features,omitempty"`
}

// CheckReadable refuses a format that is newer than this plugin. What names the record in the message.
func (h Header) CheckReadable(what string) error {
	if h.Format > WithFeatures {
		return fault.Newer(what, h.Format, WithFeatures)
	}
	return nil
}

// CheckChangeable refuses a record that would lose something if this plugin wrote it again.
func (h Header) CheckChangeable(what string, known []string) error {
	if err := h.CheckReadable(what); err != nil {
		return err
	}
	unknown := slices.DeleteFunc(slices.Clone(h.Features), func(name string) bool {
		return slices.Contains(known, name)
	})
	if len(unknown) == 0 {
		return nil
	}
	return fault.Failed.
		Errorf("%s uses features that this version of the plugin does not know: %s", what, strings.Join(unknown, ", ")).
		Advise("Upgrade the plugin. Nothing was changed.")
}

// Features are those that this plugin knows for records of type R. Each function tells whether a record relies on it.
type Features[R any] map[string]func(R) bool

// Names lists the features in order.
func (f Features[R]) Names() []string { return slices.Sorted(maps.Keys(f)) }

// HeaderFor returns the lowest format that can hold a record, so that nobody has to upgrade because a colleague did.
func (f Features[R]) HeaderFor(record R) Header {
	header := Header{Format: Plain}
	for _, name := range f.Names() {
		if f[name](record) {
			header = Header{Format: WithFeatures, Features: append(header.Features, name)}
		}
	}
	return header
}
