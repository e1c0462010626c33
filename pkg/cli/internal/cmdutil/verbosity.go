package cmdutil

import (
	"errors"
	"flag"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// Verbosity is kubectl's -v. Upstream's -v gives a chart value, and since that has an "=", both can be served.
type Verbosity struct {
	level       int
	chartValues []string
}

func (v *Verbosity) String() string { return strconv.Itoa(v.level) }

// Type implements pflag.Value.
func (v *Verbosity) Type() string { return "level" }

// Set implements pflag.Value.
func (v *Verbosity) Set(value string) (err error) {
	if strings.Contains(value, "=") {
		v.chartValues = append(v.chartValues, value)
		return nil
	}
	v.level, err = strconv.Atoi(value)
	return err
}

// Apply sets how much client-go logs.
func (v *Verbosity) Apply() error {
	if v.level == 0 {
		klog.SetLogger(logr.Discard())
		return nil
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(flags)
	return flags.Set("v", v.String())
}

// CheckClashingFlags catches old scripts whose short flags mean something else to kubectl.
func (s *Session) CheckClashingFlags(cmd *cobra.Command) error {
	if strings.Contains(*s.Kubeconfig.APIServer, "=") {
		return fault.Invalid.Errorf("-s is kubectl's flag for the server").Advise("To set a value, write --set.")
	}
	for _, value := range s.Verbosity.chartValues {
		if cmd.Flags().Set("chart-value", value) != nil {
			return UsageError(cmd, errors.New("-v takes a number here"))
		}
	}
	return s.Verbosity.Apply()
}
