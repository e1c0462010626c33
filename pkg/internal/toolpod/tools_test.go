//go:build tools

// These tests run the real script, which needs a Linux shell with coreutils. Its functions serve and abort signal every
// process that they can reach, so only the cluster's tests run those.

package toolpod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// local returns a shell of this machine, whose volume of backups is a folder. Line stands between it and the client.
func local(folder, backupCommand string, line func(*kube.Streams)) Shell {
	var spec Spec
	spec.Operations.Backup.Command, spec.Operations.Rotate.Command = backupCommand, `printf %s "$NEW_A_B" | od -An -tx1`
	return Shell{variables: spec.variables(), exec: func(ctx context.Context, words []string, streams kube.Streams) error {
		work, err := os.MkdirTemp(folder, ".work")
		if err != nil {
			return err
		}
		if line != nil {
			line(&streams)
		}
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "BACKUPS=" + folder, "WORK=" + work, "POD=pod"}
		command.Stdin, command.Stdout, command.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
		if exit, ok := errors.AsType[*exec.ExitError](command.Run()); ok {
			return fault.Exit(exit.ExitCode())
		}
		return nil
	}}
}

// losing passes on the start of what is written, and drops the rest in silence, as a stream that is cut may.
type losing struct {
	io.Writer
	left int
}

func (l *losing) Write(p []byte) (int, error) {
	kept := min(l.left, len(p))
	l.left -= kept
	_, err := l.Writer.Write(p[:kept])
	return len(p), err
}

func TestAStreamThatIsCutIsNeverWhole(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "data")
		lost := rapid.IntRange(0, 1).Draw(t, "lossy") * rapid.IntRange(1, len(data)).Draw(t, "lost")
		sending := local(folder, "", func(s *kube.Streams) {
			all, _ := io.ReadAll(s.Stdin)
			s.Stdin = bytes.NewReader(all[:len(all)-lost])
		})
		if _, err := sending.Receive(t.Context(), bytes.NewReader(data), 0, false); (err == nil) != (lost == 0) {
			t.Fatalf("receiving: %v", err)
		}
		if err := os.WriteFile(filepath.Join(folder, "data"), data, 0o644); err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		dumping := local(folder, `cat "$BACKUPS/data"`, func(s *kube.Streams) {
			s.Stdout = &losing{s.Stdout, len(data) - lost}
		})
		_, err := dumping.Dump(t.Context(), &got)
		if (err == nil) != (lost == 0) || err == nil && !bytes.Equal(got.Bytes(), data) {
			t.Fatalf("dumping: %v", err)
		}
	})
}

func TestAValueStaysText(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.RuneFrom([]rune("a'\"\\$`() \n;é")), 0, 5, -1).Draw(t, "value")
		got, err := local(folder, "", nil).With("NEW_", map[string]string{"a.b": value}).Run(t.Context(), "rotate")
		if want := fmt.Sprintf("% x", value); got != want || err != nil {
			t.Fatalf("%q is not %q: %v", got, want, err)
		}
	})
}

func listed(t *testing.T, shell Shell) string {
	text, err := shell.Run(t.Context(), "list")
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, backup := range backupplan.ParseListing(text).Backups {
		kinds = append(kinds, fmt.Sprint(backup.Kind, backup.Size))
	}
	return strings.Join(kinds, " ")
}

func TestABackupThatFailsCountsForNothing(t *testing.T) {
	for _, command := range []string{
		"echo half; exit 3", "echo half; kill -9 $$", "true", "echo half; false; echo rest",
	} {
		shell := local(t.TempDir(), command, nil)
		_, dumpErr := shell.Dump(t.Context(), io.Discard)
		_, takeErr := shell.Run(t.Context(), "take", "manual")
		_, scheduleErr := shell.Run(t.Context(), "scheduled", "1")
		if dumpErr == nil || takeErr == nil || scheduleErr == nil || listed(t, shell) != "" {
			t.Errorf("%s: %v; %v; %v; %q", command, dumpErr, takeErr, scheduleErr, listed(t, shell))
		}
	}
}

func TestAScheduleRemovesOnlyItsOwnAndOnlyAfterASuccess(t *testing.T) {
	folder := t.TempDir()
	for _, run := range []struct{ command, function, argument, want string }{
		{"printf 1", "scheduled", "1", "scheduled1"},
		{"printf 22", "take", "manual", "scheduled1 manual2"},
		{"printf 333", "scheduled", "1", "manual2 scheduled3"},
		{"false", "scheduled", "1", "manual2 scheduled3"},
		// A restore begins and ends during the dump, and then one stays unfinished.
		{`printf 4444; echo other >"$BACKUPS/.last-restore"`, "scheduled", "1", "manual2 scheduled3"},
		{`: >"$BACKUPS/.restoring"; false`, "take", "manual", "manual2 scheduled3"},
		{"printf 55555", "scheduled", "1", "manual2 scheduled3"},
		{"printf 55555", "take", "manual", "manual2 scheduled3"},
		{`rm "$BACKUPS/.restoring"; false`, "take", "before-restore", "manual2 scheduled3"},
		// A new service of the same name leaves its forerunner's alone.
		{"printf 666666 # another series", "scheduled", "1", "manual2 scheduled3 scheduled6"},
	} {
		shell := local(folder, run.command, nil)
		_, shell.variables["SERIES"], _ = strings.Cut(run.command, " # ")
		_, err := shell.Run(t.Context(), run.function, run.argument)
		if got := listed(t, shell); got != run.want {
			t.Fatalf("after %q: %s: %v", run.command, got, err)
		}
	}
}
