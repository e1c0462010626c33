package appcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/util/interrupt"
	"k8s.io/kubectl/pkg/util/term"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s commands) appLogsCommand() *cobra.Command {
	var options epinio.LogOptions
	cmd := &cobra.Command{
		Use: "logs NAME", Short: "Print the logs of all instances, or of the last build",
		Example: "  kubectl epinio app logs shop -f\n  kubectl epinio app logs shop --staging",
	}
	flags := cmd.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "keep printing, also for instances that start later")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "print what each instance logged before its last restart")
	flags.DurationVar(&options.Since, "since", 0, "leave out lines older than this, such as 10m")
	tail := flags.Int64("tail", -1, "print only this many of each instance's last `lines`")
	flags.BoolVar(&options.Build, "staging", false, "print the log of the last build")
	timestamps := flags.Bool("timestamps", false, "start each line with its time")
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		if options.Previous && (options.Follow || options.Build) {
			return cmdutil.UsageError(cmd, errors.New("--previous goes with neither --follow nor --staging"))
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

// terminalFlags are -i and -t.
type terminalFlags struct{ stdin, tty bool }

func (c *terminalFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.stdin, "stdin", "i", false, "pass standard input to the command")
	cmd.Flags().BoolVarP(&c.tty, "tty", "t", false, "give the command a terminal")
}

// attach runs a remote command on our streams, with the terminal in raw mode if it gets one.
func (s commands) attach(c terminalFlags, run func(epinio.Streams) error) error {
	streams := epinio.Streams{Stdout: s.Out, Stderr: s.ErrOut}
	if c.stdin {
		streams.Stdin = s.In
	}
	if !c.tty || !c.stdin || !ui.IsTerminal(s.In) {
		return run(streams)
	}
	terminal := term.TTY{In: s.In, Out: s.Out, Raw: true, Parent: interrupt.New(func(os.Signal) {})}
	streams.Tty, streams.Stderr = true, nil
	if sizes := terminal.MonitorSize(terminal.GetSize()); sizes != nil {
		streams.TerminalSizeQueue = resizes{sizes}
	}
	return terminal.Safe(func() error { return run(streams) })
}

type resizes struct{ term.TerminalSizeQueue }

func (r resizes) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(r.TerminalSizeQueue.Next())
}

func (s commands) appExecCommand() *cobra.Command {
	var c terminalFlags
	cmd := &cobra.Command{
		Use: "exec NAME [-- COMMAND...]", Short: "Run a command, or a shell, in a running instance", Args: cmdutil.Arguments(1, cmdutil.Unlimited),
		Example: "  kubectl epinio app exec shop\n  kubectl epinio app exec shop -- node --version",
	}
	c.addFlags(cmd)
	instance := addInstance(cmd, "")
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			c = terminalFlags{stdin: true, tty: true}
		}
		return s.attach(c, func(streams epinio.Streams) error {
			return s.Client.Apps().Exec(ctx, args[0], epinio.ExecOptions{Instance: *instance, Command: args[1:], Streams: streams})
		})
	})
	return s.onApp(cmd)
}

func addInstance(cmd *cobra.Command, shorthand string) *string {
	return cmd.Flags().StringP("instance", shorthand, "", "the instance or the process to use, by `name` (default: one of web)")
}

func (s commands) appRunCommand() *cobra.Command {
	var c terminalFlags
	cmd := &cobra.Command{
		Use: "run NAME -- COMMAND...", Short: "Run a one-off command with the app's image and environment", Args: cmdutil.Arguments(2, cmdutil.Unlimited),
		Long:    "Run a one-off command in a pod of its own, with the app's image, environment and\nbindings. The command's exit code becomes ours.\n\nOutput is read from the pod's log, which merges the two streams and may turn CRLF\ninto LF. For exact bytes, use 'app exec'.",
		Example: "  kubectl epinio app run shop -- rake db:seed\n  kubectl epinio app run shop -it -- rails console",
		RunE: s.Stream(func(ctx context.Context, args []string) error {
			return s.attach(c, func(streams epinio.Streams) error {
				return s.Client.Apps().Run(ctx, args[0], epinio.RunOptions{Command: args[1:], Streams: streams})
			})
		}),
	}
	c.addFlags(cmd)
	return s.onApp(cmd)
}

func (s commands) appPortForwardCommand() *cobra.Command {
	var forward epinio.ForwardOptions
	cmd := &cobra.Command{
		Use: "port-forward NAME [LOCAL:]REMOTE...", Short: "Lead local ports to an instance", Args: cmdutil.Arguments(1, cmdutil.Unlimited),
		Example: "  kubectl epinio app port-forward shop 3000:8080",
	}
	cmdutil.AddAddresses(cmd, &forward)
	instance := addInstance(cmd, "i")
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		forward.Instance = *instance
		return s.Client.Apps().Forward(ctx, args[0], s.Announcing(forward, args[1:]))
	})
	return s.onApp(cmd)
}

func (s commands) appOpenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "open NAME", Short: "Open an app in the browser", Example: "  kubectl epinio app open shop",
		Long: "Open an app in the browser: at its URL, or through a port-forward if this\nmachine cannot reach that.",
	}
	always := cmd.Flags().Bool("forward", false, "use a port-forward even if the app has a URL")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the address")
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		a, err := s.Client.Apps().Get(ctx, args[0])
		if err != nil {
			return err
		}
		open := func(address string) {
			s.PrintLine("%s", address)
			if !*noBrowser && browse(address) != nil {
				s.Report().Notef("No browser could be started: open that address yourself.")
			}
		}
		usable := func(address string) bool { return !strings.Contains(address, "*") && reachable(ctx, address) }
		if i := slices.IndexFunc(a.URLs, usable); i >= 0 && !*always {
			open(a.URLs[i])
			return nil
		}
		return s.Client.Apps().Forward(ctx, args[0], epinio.ForwardOptions{Ready: func(ports []epinio.ForwardedPort) {
			s.Report().Notef("Forwarding a local port to %s. Press Ctrl-C to stop.", args[0])
			open(fmt.Sprint("http://localhost:", ports[0].Local))
		}})
	})
	return s.onApp(cmd)
}

// browse starts the browser and does not wait for it.
func browse(address string) error {
	opener := cmp.Or(os.Getenv("BROWSER"), map[string]string{"darwin": "open", "windows": "explorer"}[runtime.GOOS], "xdg-open")
	return exec.Command(opener, address).Start()
}
