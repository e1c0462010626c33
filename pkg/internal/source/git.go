package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/term"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// Clone checks out a revision into an empty folder, and returns its commit. The work is done by the user's own git,
// so that their keys, credential helpers and proxies apply.
func Clone(ctx context.Context, repository, revision, into string) (commit string, err error) {
	if strings.HasPrefix(revision, "-") {
		return "", fault.Invalid.Errorf("%q is not a git revision", revision).Advise("Give a branch, a tag or a commit.")
	}
	public := WithoutCredentials(repository)
	var complaint string
	git := func(args ...string) (string, error) {
		command := exec.CommandContext(ctx, "git", append([]string{"-c", "core.autocrlf=false", "-c", "advice.detachedHead=false"}, args...)...)
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			command.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
		}
		var stderr bytes.Buffer
		command.Stderr = &stderr
		output, err := command.Output()
		complaint = strings.ReplaceAll(strings.TrimSpace(stderr.String()), repository, public)
		return strings.TrimSpace(string(output)), err
	}

	// A shallow clone serves a branch or a tag. A commit may be abbreviated, and then only the history can say which.
	shallow := []string{"clone", "--quiet", "--no-checkout", "--depth=1"}
	if revision != "" {
		shallow = append(shallow, "--branch="+revision)
	}
	target := "HEAD"
	if _, err = git(append(shallow, "--", repository, into)...); err != nil && revision != "" {
		target = revision
		_, err = git("clone", "--quiet", "--no-checkout", "--", repository, into)
	}
	if err == nil {
		commit, err = git("-C", into, "rev-parse", "--verify", "--quiet", target+"^{commit}")
		complaint = cmp.Or(complaint, "there is no such branch, tag or commit")
	}
	if err == nil {
		_, err = git("-C", into, "checkout", "--quiet", "--force", commit)
	}
	if err == nil {
		_, err = git("-C", into, "submodule", "update", "--quiet", "--init", "--recursive")
	}
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.Invalid.Errorf("pushing from a repository needs git").Advise("Install git, or push a folder.")
	case err != nil:
		return "", fault.Invalid.Errorf("cannot fetch %s from %s", cmp.Or(revision, "HEAD"), public).Showing(strings.Split(complaint, "\n")...).
			Advise("Your own git and its credentials are used. Try: git ls-remote %s", public)
	}
	return commit, nil
}

// WithoutCredentials returns a repository's address as it may be stored and shown.
func WithoutCredentials(repository string) string {
	address, err := url.Parse(repository)
	if err != nil || !strings.HasPrefix(address.Scheme, "http") || address.User == nil {
		return repository
	}
	address.User = nil
	return address.String()
}
