// Package catalogcmd has the commands on the catalog: app charts, builder images and service offers.
package catalogcmd

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

type commands struct{ *cmdutil.Session }

// kindCommands makes the commands for one kind of catalog entry.
type kindCommands[S epinio.CatalogSpec] struct {
	commands
	catalog func(*epinio.Client) epinio.Catalog[S]
	// path is the commands' common start, and noun what they are about.
	path, noun, example string
	// flags declares those of create and update.
	flags    func(*entryFlags[S])
	columns  []ui.Column[epinio.CatalogEntry[S]]
	describe func(epinio.CatalogEntry[S])
}

// publishing is where Ops write: for the whole cluster, unless -n names one namespace.
func (k kindCommands[S]) publishing() epinio.Catalog[S] {
	return k.catalog(k.Client.InNamespace(cmp.Or(*k.Kubeconfig.Namespace, epinio.PlatformNamespace)))
}

func (k kindCommands[S]) names() cmdutil.Lister { return cmdutil.EntryNames(k.Session, k.catalog) }

// report says what a write has done, or passes its error on.
func (k kindCommands[S]) report(name, participle string, err error) error {
	if err == nil {
		k.Done(name, participle)
	}
	return err
}

func (k kindCommands[S]) list(ctx context.Context) error {
	all, err := k.catalog(k.Client).List(ctx)
	if err != nil {
		return err
	}
	return cmdutil.PrintList(k.Session, k.noun+"s", all, func(e epinio.CatalogEntry[S]) epinio.Meta {
		return epinio.Meta{Name: e.Name, Namespace: e.Origin()}
	},
		append(k.columns, cmdutil.Wide("KEPT IN", epinio.CatalogEntry[S].Origin))...)
}

func (k kindCommands[S]) show(ctx context.Context, name string) error {
	entry, err := k.catalog(k.Client).Get(ctx, name)
	if err != nil {
		return err
	}
	return k.PrintOne(entry, name, func() { k.describe(entry) })
}

func (k kindCommands[S]) readingCommands() []*cobra.Command {
	return []*cobra.Command{
		k.AsList(&cobra.Command{
			Use:     "list",
			Short:   "List the " + k.noun + "s",
			Example: "  kubectl epinio " + k.path + " list",
			RunE:    k.Run(func(ctx context.Context, _ []string) error { return k.list(ctx) }),
		}),
		k.WithOutput(&cobra.Command{
			Use:               "show NAME",
			Short:             "Describe one " + k.noun,
			Example:           "  kubectl epinio " + k.path + " show mine",
			Args:              cmdutil.Arguments(1, 1),
			ValidArgsFunction: k.Complete(k.names()),
			RunE:              k.Run(func(ctx context.Context, args []string) error { return k.show(ctx, args[0]) }),
		}),
	}
}

const publishedWhere = "\n\nIt applies to the whole cluster, or with -n to that namespace alone."

func (k kindCommands[S]) writingCommands() []*cobra.Command {
	create := &cobra.Command{
		Use:     "create NAME",
		Short:   "Publish a new " + k.noun,
		Example: "  kubectl epinio " + k.path + " create mine " + k.example,
		Args:    cmdutil.Arguments(0, 1),
	}
	name, creating := create.Flags().String("name", "", "the `name`, in place of the argument"), k.addFlags(create)
	create.RunE = k.Run(func(ctx context.Context, args []string) error {
		var entry epinio.CatalogEntry[S]
		entry.Name = cmdutil.Arg(args, 0, *name)
		if entry.Name == "" {
			return cmdutil.UsageError(create, errors.New("the name is missing"))
		}
		if err := creating.apply(&entry); err != nil {
			return err
		}
		return k.report(entry.Name, "published", k.publishing().Create(ctx, entry))
	})

	update := &cobra.Command{
		Use:               "update NAME",
		Short:             "Change one " + k.noun,
		Example:           "  kubectl epinio " + k.path + " update mine --short-description 'Our own'",
		Args:              cmdutil.Arguments(1, 1),
		ValidArgsFunction: k.Complete(k.names()),
	}
	updating := k.addFlags(update)
	update.RunE = k.Run(func(ctx context.Context, args []string) error {
		return k.report(args[0], "updated", k.publishing().Update(ctx, args[0], updating.apply))
	})

	remove := &cobra.Command{
		Use:               "delete NAME",
		Short:             "Withdraw one " + k.noun + "; what uses it keeps working",
		Example:           "  kubectl epinio " + k.path + " delete mine",
		Args:              cmdutil.Arguments(1, 1),
		ValidArgsFunction: k.Complete(k.names()),
		RunE: k.Run(func(ctx context.Context, args []string) error {
			return k.report(args[0], "deleted", k.publishing().Delete(ctx, args[0]))
		}),
	}
	all := []*cobra.Command{create, update, remove}
	for _, cmd := range all {
		cmd.Long = cmd.Short + "." + publishedWhere
	}
	return all
}

func (k kindCommands[S]) addFlags(cmd *cobra.Command) *entryFlags[S] {
	flags := &entryFlags[S]{FlagSet: cmd.Flags()}
	k.flags(flags)
	return flags
}

// entryFlags edit an entry. A flag that is not given leaves its field alone.
type entryFlags[S epinio.CatalogSpec] struct {
	*pflag.FlagSet
	edits []func(*epinio.CatalogEntry[S]) error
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

func (s commands) describeSettings(declared epinio.DeclaredSettings) {
	if len(declared) == 0 {
		return
	}
	s.PrintLine("")
	ui.Table(s.Out, slices.Sorted(maps.Keys(declared)), false,
		cmdutil.Column("SETTING", func(key string) string { return key }),
		cmdutil.Column("DEFAULT", func(key string) string { return declared[key].Default }),
		cmdutil.Column("TAKES", func(key string) string { return declared[key].Rule() }),
		cmdutil.Column("DESCRIPTION", func(key string) string { return declared[key].Description }))
}
