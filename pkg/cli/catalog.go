package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A shelf makes the commands for one kind of catalog entry.
type shelf[S catalog.Spec] struct {
	*session
	kind catalog.Kind[S]
	// path is the commands' common start, and noun what they are about.
	path, noun, example string
	entries             func(context.Context) ([]catalog.Entry[S], error)
	// flags declares those of create and update.
	flags    func(*entryFlags[S])
	columns  []ui.Column[catalog.Entry[S]]
	describe func(catalog.Entry[S])
}

// publishing is where Ops write: for the whole cluster, unless -n names one namespace.
func (s *session) publishing() *kube.Cluster {
	return s.cluster.In(cmp.Or(*s.kubeconfig.Namespace, settings.PlatformNamespace))
}

func (h shelf[S]) names(ctx context.Context, _ []string) ([]string, error) {
	all, err := h.entries(ctx)
	return namesOf(all, func(e catalog.Entry[S]) string { return e.Name }), err
}

func (h shelf[S]) list(ctx context.Context) error {
	all, err := h.entries(ctx)
	if err != nil {
		return err
	}
	return printList(h.session, h.noun+"s", all, func(e catalog.Entry[S]) view.Meta { return view.Meta{Name: e.Name, Namespace: e.Origin()} },
		append(h.columns, wide("KEPT IN", catalog.Entry[S].Origin))...)
}

func (h shelf[S]) show(ctx context.Context, name string) error {
	all, err := h.entries(ctx)
	if err != nil {
		return err
	}
	entry, err := h.kind.Find(all, name)
	if err != nil {
		return err
	}
	return h.printOne(entry, name, func() { h.describe(entry) })
}

func (h shelf[S]) readingCommands() []*cobra.Command {
	return []*cobra.Command{
		h.asList(&cobra.Command{
			Use: "list", Short: "List the " + h.noun + "s", Example: "  kubectl epinio " + h.path + " list",
			RunE: h.run(func(ctx context.Context, _ []string) error { return h.list(ctx) }),
		}),
		h.withOutput(&cobra.Command{
			Use: "show NAME", Short: "Describe one " + h.noun, Example: "  kubectl epinio " + h.path + " show mine",
			Args: arguments(1, 1), ValidArgsFunction: h.complete(h.names),
			RunE: h.run(func(ctx context.Context, args []string) error { return h.show(ctx, args[0]) }),
		}),
	}
}

const publishedWhere = "\n\nIt applies to the whole cluster, or with -n to that namespace alone."

func (h shelf[S]) writingCommands() []*cobra.Command {
	create := &cobra.Command{Use: "create NAME", Short: "Publish a new " + h.noun, Example: "  kubectl epinio " + h.path + " create mine " + h.example, Args: arguments(0, 1)}
	name, creating := create.Flags().String("name", "", "the `name`, in place of the argument"), h.addFlags(create)
	create.RunE = h.run(func(ctx context.Context, args []string) error {
		var entry catalog.Entry[S]
		if entry.Name = append(args, *name)[0]; entry.Name == "" {
			return usageError(create, errors.New("the name is missing"))
		}
		return h.published(entry.Name, "published", func() error {
			if err := creating.apply(&entry); err != nil {
				return err
			}
			return h.kind.Create(ctx, h.publishing(), entry)
		})
	})

	update := &cobra.Command{
		Use: "update NAME", Short: "Change one " + h.noun, Example: "  kubectl epinio " + h.path + " update mine --short-description 'Our own'",
		Args: arguments(1, 1), ValidArgsFunction: h.complete(h.names),
	}
	updating := h.addFlags(update)
	update.RunE = h.run(func(ctx context.Context, args []string) error {
		return h.published(args[0], "updated", func() error { return h.kind.Update(ctx, h.publishing(), args[0], updating.apply) })
	})

	remove := &cobra.Command{
		Use: "delete NAME", Short: "Withdraw one " + h.noun + "; what uses it keeps working", Example: "  kubectl epinio " + h.path + " delete mine",
		Args: arguments(1, 1), ValidArgsFunction: h.complete(h.names),
		RunE: h.run(func(ctx context.Context, args []string) error {
			if _, err := h.kind.BuiltIn(args[0]); err == nil {
				h.report().Notef("The plugin has an entry of that name built in, which applies when none is published.")
			}
			return h.published(args[0], "deleted", func() error { return h.kind.Delete(ctx, h.publishing(), args[0]) })
		}),
	}
	commands := []*cobra.Command{create, update, remove}
	for _, cmd := range commands {
		cmd.Long = cmd.Short + "." + publishedWhere
	}
	return commands
}

func (s *session) published(name, participle string, write func() error) error {
	err := write()
	if err == nil {
		s.done(name, participle)
	}
	return err
}

func (h shelf[S]) addFlags(cmd *cobra.Command) *entryFlags[S] {
	flags := &entryFlags[S]{FlagSet: cmd.Flags()}
	h.flags(flags)
	return flags
}

// entryFlags edit an entry. A flag that is not given leaves its field alone.
type entryFlags[S catalog.Spec] struct {
	*pflag.FlagSet
	edits []func(*catalog.Entry[S]) error
}

func (f *entryFlags[S]) apply(entry *catalog.Entry[S]) error {
	for _, edit := range f.edits {
		if err := edit(entry); err != nil {
			return err
		}
	}
	return nil
}

// on runs an edit if the flag is given.
func (f *entryFlags[S]) on(name string, edit func(*catalog.Entry[S]) error) {
	f.edits = append(f.edits, func(entry *catalog.Entry[S]) error {
		if !f.Changed(name) {
			return nil
		}
		return edit(entry)
	})
}

func (f *entryFlags[S]) text(name, usage string, field func(*S) *string) {
	value := f.String(name, "", usage)
	f.on(name, func(entry *catalog.Entry[S]) error {
		*field(&entry.Spec) = *value
		return nil
	})
}

func (f *entryFlags[S]) described(field func(*S) *catalog.Described) {
	f.text("short-description", "one line of `text` for lists", func(spec *S) *string { return &field(spec).ShortDescription })
	f.text("description", "a longer `text`", func(spec *S) *string { return &field(spec).Description })
}

func (f *entryFlags[S]) settings(field func(*S) *chartvalue.Declared) {
	file := f.String("settings-file", "", "a YAML `file` that declares the settings that users may set")
	f.on("settings-file", func(entry *catalog.Entry[S]) error {
		text, err := textfile.Read(*file)
		if err != nil {
			return err
		}
		var declared chartvalue.Declared
		if err := manifest.DecodeStrictYAML(*file, text, &declared); err != nil {
			return err
		}
		*field(&entry.Spec) = declared
		_, err = declared.Parse(declared.WithDefaults(nil)) // or every order that relies on a default would fail
		return err
	})
}

func (s *session) describeSettings(declared chartvalue.Declared) {
	if len(declared) == 0 {
		return
	}
	s.printLine("")
	ui.Table(s.Out, slices.Sorted(maps.Keys(declared)), false,
		column("SETTING", func(key string) string { return key }),
		column("DEFAULT", func(key string) string { return declared[key].Default }),
		column("TAKES", func(key string) string { return declared[key].Rule() }),
		column("DESCRIPTION", func(key string) string { return declared[key].Description }))
}
