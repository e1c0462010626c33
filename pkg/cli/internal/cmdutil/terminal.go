package cmdutil

import (
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/util/term"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

// Attach runs a remote command on our streams, with the terminal in raw mode if it gets one.
func (s *Session) Attach(stdin, tty bool, run func(epinio.Streams) error) error {
	streams := epinio.Streams{Stdout: s.Out, Stderr: s.ErrOut}
	if stdin {
		streams.Stdin = s.In
	}
	if !tty || !stdin || !ui.IsTerminal(s.In) {
		return run(streams)
	}
	terminal := term.TTY{In: s.In, Out: s.Out}
	keyboard := ui.NewKeyboard(s.In)
	defer keyboard.Restore()
	streams.Stdin, streams.Tty, streams.Stderr = keyboard, true, nil
	if sizes := terminal.MonitorSize(terminal.GetSize()); sizes != nil {
		streams.TerminalSizeQueue = resizes{sizes}
	}
	return run(streams)
}

type resizes struct{ term.TerminalSizeQueue }

func (r resizes) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(r.TerminalSizeQueue.Next())
}
