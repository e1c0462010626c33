package opscmd

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/platform"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func pluginVersion(version string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)") // go install records the module's version
	}
	return cmp.Or(version, "(devel)")
}

// Versions are what "version" prints.
type Versions struct {
	Version    string `json:"version"`
	Platform   string `json:"platform"`
	Kubernetes string `json:"kube_version,omitempty"`
}

func (s *commands) ownVersions() Versions {
	return Versions{Version: pluginVersion(s.version), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func (s *commands) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the plugin's version, and the cluster's",
		Example: "  kubectl epinio version --client",
		Args:    cmdutil.Arguments(0, 0),
	}
	clientOnly := cmd.Flags().Bool("client", false, "do not ask the cluster")
	cmd.RunE = func(*cobra.Command, []string) error {
		v := s.ownVersions()
		if !*clientOnly {
			var err error
			v.Kubernetes, err = s.serverVersion(cmd.Context())
			if err != nil {
				s.Report().Warnf("the cluster's version is not known: %v", err)
			}
		}
		return s.PrintOne(v, v.Version, func() {
			ui.Fields(s.Out, "kubectl epinio", v.Version+" "+v.Platform, "Kubernetes", v.Kubernetes)
		})
	}
	return s.WithOutput(cmd)
}

func (s *commands) serverVersion(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := s.connect(); err != nil {
		return "", err
	}
	cluster, err := s.cluster.Bound(ctx)
	if err != nil {
		return "", err
	}
	server, err := cluster.Discovery().ServerVersion()
	if err != nil {
		return "", err
	}
	return server.GitVersion, nil
}

func (s *commands) infoCommand() *cobra.Command {
	return s.WithOutput(&cobra.Command{
		Use:     "info",
		Short:   "Print the versions, and the defaults that apply here",
		Example: "  kubectl epinio info",
		Args:    cmdutil.Arguments(0, 0),
		RunE: s.run(func(ctx context.Context, _ []string) (err error) {
			info := struct {
				Versions
				Installed bool   `json:"platform_installed"`
				Builder   string `json:"default_builder_image"`
				Domain    string `json:"domain"`
			}{Versions: s.ownVersions()}
			effective, err := settingstore.Load(ctx, s.cluster, s.Report())
			if err != nil {
				return err
			}
			var errs [3]error
			info.Kubernetes, errs[0] = s.serverVersion(ctx)
			info.Installed, errs[1] = platform.Of(s.cluster, nil).Installed(ctx)
			info.Builder, errs[2] = catalog.Builder(ctx, s.cluster, "", effective)
			info.Domain = effective.Domain
			if errors.Join(errs[:]...) != nil {
				return cmp.Or(errs[:]...)
			}
			return s.PrintOne(info, info.Version, func() {
				ui.Fields(s.Out,
					"kubectl epinio", info.Version+" "+info.Platform,
					"Kubernetes", info.Kubernetes,
					"Context", s.cluster.Context,
					"Namespace", s.cluster.Namespace,
					"Platform installed", strconv.FormatBool(info.Installed),
					"Domain", info.Domain,
					"Default builder", info.Builder,
				)
			})
		}),
	})
}
