package catalogcmd

import (
	"github.com/spf13/pflag"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// entryFlags edit an entry. A flag that is not given leaves its field alone.
type entryFlags[S epinio.CatalogSpec] struct {
	*pflag.FlagSet
	file    string
	noCheck bool
	edits   []func(*epinio.CatalogEntry[S]) error
}

func (f *entryFlags[S]) apply(entry *epinio.CatalogEntry[S]) error {
	for _, edit := range f.edits {
		if err := edit(entry); err != nil {
			return err
		}
	}
	return nil
}

// on runs an edit if the flag is given.
func (f *entryFlags[S]) on(name string, edit func(*epinio.CatalogEntry[S]) error) {
	f.edits = append(f.edits, func(entry *epinio.CatalogEntry[S]) error {
		if !f.Changed(name) {
			return nil
		}
		return edit(entry)
	})
}

func (f *entryFlags[S]) text(name, usage string, field func(*S) *string) {
	value := f.String(name, "", usage)
	f.on(name, func(entry *epinio.CatalogEntry[S]) error {
		*field(&entry.Spec) = *value
		return nil
	})
}

func (f *entryFlags[S]) described(field func(*S) *epinio.Described) {
	f.text("short-description", "one line of `text` for lists", func(spec *S) *string {
		return &field(spec).ShortDescription
	})
	f.text("description", "a longer `text`", func(spec *S) *string { return &field(spec).Description })
}

func (f *entryFlags[S]) settings(field func(*S) *epinio.DeclaredSettings) {
	file := f.String("settings-file", "", "a YAML `file` that declares the settings that users may set")
	f.on("settings-file", func(entry *epinio.CatalogEntry[S]) (err error) {
		*field(&entry.Spec), err = epinio.ReadSettingsFile(*file)
		return err
	})
}
