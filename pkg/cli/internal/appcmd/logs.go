package appcmd

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

func (s commands) logsCommand() *cobra.Command {
	var options epinio.LogOptions
	cmd := &cobra.Command{
		Use:   "logs [NAME]",
		Short: "Print the logs of an app, its build, or a failed version",
		Example: "  kubectl epinio app logs shop -f\n  kubectl epinio app logs shop --build\n" +
			"  kubectl epinio app logs shop --failed",
	}
	flags := cmd.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "keep printing, also for instances that start later")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "print what each instance logged before its last restart")
	flags.DurationVar(&options.Since, "since", 0, "leave out lines older than this, such as 10m")
	tail := flags.Int64("tail", -1, "print only this many of each instance's last `lines`")
	flags.BoolVar(&options.Build, "build", false, "print the log of the last build")
	cmdutil.AliasFlag(cmd, "build", "staging")
	flags.BoolVar(&options.Failed, "failed", false, "print the log of the last version or release command that failed")
	flags.StringVar(&options.Process, "process", "", "print only the logs of this `process` or task")
	timestamps := flags.Bool("timestamps", false, "start each line with its time")
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		if options.Previous && (options.Follow || options.Build) {
			return cmdutil.UsageError(cmd, errors.New("--previous goes with neither --follow nor --build"))
		}
		if *tail >= 0 {
			options.Tail = tail
		}
		err := s.Client.Apps().Logs(ctx, args[0], options, func(line epinio.LogLine) { s.printLog(line, *timestamps) })
		if options.Follow && errors.Is(err, context.DeadlineExceeded) { // following for a while is what was asked for
			return nil
		}
		return err
	})
	return s.onApp(cmd)
}

func (s commands) printLog(line epinio.LogLine, timestamps bool) {
	prefix := ""
	if timestamps {
		prefix = line.Time.Format(time.RFC3339) + " "
	}
	if line.Instance != "" {
		prefix += "[" + line.Instance + "] "
	}
	s.PrintLine("%s%s", prefix, line.Text)
}
