package cli

import (
	"errors"
	"flag"
	"maps"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
)

// Each of these adds shared flags to a command, and returns it.

func (s *session) withOutput(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().VarP(&s.output, "output", "o", "json, yaml, name, wide or jsonpath=TEMPLATE")
	return cmd
}

func (s *session) asList(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.Aliases, cmd.ValidArgsFunction = arguments(0, 0), []string{"ls"}, cobra.NoFileCompletions
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "list those of every namespace")
	cmd.Flags().BoolVar(&s.allNamespaces, "all", false, "upstream's name for --all-namespaces")
	cmd.Flags().Lookup("all").Hidden = true
	return s.withOutput(cmd)
}

func (s *session) withDryRun(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&s.dryRun, "dry-run", false, "show what would change, and write nothing")
	return cmd
}

func (s *session) withYes(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&s.yes, "yes", "y", false, "do not ask")
	return cmd
}

func (s *session) withSecrets(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&s.showSecrets, "show-secrets", false, "print secret values instead of masking them")
	return cmd
}

// namesOrAll makes a command take either names or --all. No arguments then means all.
func namesOrAll(cmd *cobra.Command, usage string) *cobra.Command {
	all := cmd.Flags().Bool("all", false, usage)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return usageError(cmd, errors.New("give either names or --all"))
		}
		return nil
	}
	return cmd
}

// verbosity is kubectl's -v. Upstream's -v gives a chart value, and since that has an "=", both can be served.
type verbosity struct {
	level       int
	chartValues []string
}

func (v *verbosity) String() string { return strconv.Itoa(v.level) }
func (v *verbosity) Type() string   { return "level" }

func (v *verbosity) Set(value string) (err error) {
	if strings.Contains(value, "=") {
		v.chartValues = append(v.chartValues, value)
		return nil
	}
	v.level, err = strconv.Atoi(value)
	return err
}

func (v *verbosity) apply() error {
	if v.level == 0 {
		klog.SetLogger(logr.Discard())
		return nil
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(flags)
	return flags.Set("v", v.String())
}

// checkClashingFlags catches old scripts whose short flags mean something else to kubectl.
func (s *session) checkClashingFlags(cmd *cobra.Command) error {
	if strings.Contains(*s.kubeconfig.APIServer, "=") {
		return fault.Invalid.Errorf("-s is kubectl's flag for the server").Advise("To set a value, write --set.")
	}
	for _, value := range s.verbosity.chartValues {
		if cmd.Flags().Set("chart-value", value) != nil {
			return usageError(cmd, errors.New("-v takes a number here"))
		}
	}
	return s.verbosity.apply()
}

// parseAssignments reads KEY=VALUE. It splits at the first "=" and at nothing else, and never repeats a value.
func parseAssignments(what string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for i, text := range given {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return nil, fault.Invalid.Errorf("%s number %d is not KEY=VALUE", what, i+1).Advise("For an empty value, write KEY=. Quote a value that has spaces.")
		}
		values[key] = value
	}
	return values, nil
}

// parsePairs also reads upstream's form, in which a key and its value are two arguments.
func parsePairs(args []string) (map[string]string, error) {
	var joined []string
	for i := 0; i < len(args); i++ {
		if !strings.Contains(args[i], "=") && i+1 < len(args) {
			joined = append(joined, args[i]+"="+args[i+1])
			i++
		} else {
			joined = append(joined, args[i])
		}
	}
	return parseAssignments("pair", joined)
}

// readEnvironment lays variables over those of env files.
func readEnvironment(files []string, given map[string]string) (map[string]string, error) {
	all := map[string]string{}
	for _, file := range files {
		variables, err := manifest.LoadEnvFile(file)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, variables)
	}
	maps.Copy(all, given)
	return all, nil
}

// appFlags are those of push, app create and app update.
type appFlags struct {
	cmd     *cobra.Command
	options epinio.PushOptions

	instances                  int32
	env, envFiles, chartValues []string
	routes, bind               []string
	clearRoutes                bool
	git                        string
}

func addAppFlags(cmd *cobra.Command) *appFlags {
	f := &appFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.Int32VarP(&f.instances, "instances", "i", 1, "how many instances to run")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "set a variable, as `KEY=VALUE`; can be repeated")
	flags.StringArrayVar(&f.envFiles, "env-file", nil, "set the variables of a dotenv `file`")
	flags.BoolVar(&f.options.ReplaceEnvironment, "env-replace", false, "drop the stored variables that are not given now")
	flags.StringSliceVarP(&f.routes, "route", "r", nil, "the app's routes, each `HOST[/PATH]`")
	flags.BoolVarP(&f.clearRoutes, "clear-routes", "z", false, "give the app no route")
	flags.StringSliceVarP(&f.bind, "bind", "b", nil, "the `configurations` to be bound to")
	flags.StringVar(&f.options.Chart, "app-chart", "", "the app chart to deploy with, by `name`")
	flags.StringArrayVar(&f.chartValues, "chart-value", nil, "set one of the chart's settings, as `KEY=VALUE`")
	addStagingFlags(cmd, &f.options.Builder, &f.options.Registry, &f.options.RegistrySecret)
	flags.BoolVar(&f.options.ResetStaging, "reset-staging", false, "forget the builder, registry and registry Secret that were given before")
	return f
}

func addStagingFlags(cmd *cobra.Command, builder, registry, secret *string) {
	cmd.Flags().StringVar(builder, "builder-image", "", "the buildpacks builder: an `image`, or a name from 'buildimage list'")
	cmd.Flags().StringVar(registry, "registry", "", "where images go, as `HOST[/PATH]`")
	cmd.Flags().StringVar(secret, "registry-secret", "", "the `name` of a pull Secret with the registry's login")
}

// addPushFlags adds those that name the app and its code.
func addPushFlags(cmd *cobra.Command) *appFlags {
	f := addAppFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.options.Name, "name", "", "the app's `name` (default: the manifest's, else the folder's)")
	flags.StringVarP(&f.options.Path, "path", "p", "", "the source: a `folder`, or a zip, jar, war or tar file")
	flags.StringVarP(&f.git, "git", "g", "", "take the source from a repository, as `URL[,REVISION]`")
	flags.StringVar(&f.options.Image, "container-image-url", "", "run this `image`, and build nothing")
	flags.BoolVar(&f.options.ClearCache, "clear-cache", false, "build on a new volume, with no cache")
	flags.String("git-config", "", "")
	_ = flags.MarkDeprecated("git-config", "and does nothing: your own git and its credentials are used")
	return f
}

// resolve returns what the flags ask for. An argument is the manifest.
func (f *appFlags) resolve(args ...string) (epinio.PushOptions, error) {
	options := f.options
	if len(args) > 0 {
		options.Manifest = args[0]
	}
	if f.cmd.Flags().Changed("instances") {
		options.Instances = &f.instances
	}
	options.Routes, options.Configurations = f.routes, f.bind
	if f.clearRoutes {
		options.Routes = []string{}
	}
	options.GitURL, options.GitRevision, _ = strings.Cut(f.git, ",")
	var err error
	if options.ChartValues, err = parseAssignments("--chart-value", f.chartValues); err != nil {
		return options, err
	}
	if options.Environment, err = parseAssignments("--env", f.env); err != nil {
		return options, err
	}
	options.Environment, err = readEnvironment(f.envFiles, options.Environment)
	return options, err
}
