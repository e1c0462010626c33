package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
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
	repository, settings, environment := loginAside(repository)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		environment = append(environment, "GIT_TERMINAL_PROMPT=0")
	}
	var complaint string
	git := func(args ...string) (string, error) {
		command := exec.CommandContext(ctx, "git",
			slices.Concat([]string{"-c", "core.autocrlf=false", "-c", "advice.detachedHead=false"}, settings, args)...)
		command.Env = append(os.Environ(), environment...)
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
	_, err = git(append(shallow, "--", repository, into)...)
	if err != nil && revision != "" {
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
		return "", fault.Invalid.Errorf("cannot fetch %s from %s", cmp.Or(revision, "HEAD"), public).
			Showing(strings.Split(complaint, "\n")...).
			Advise("Your own git and its credentials are used. Try: git ls-remote %s", public)
	}
	return commit, nil
}

// withLogin takes an address apart by hand, since git accepts passwords that net/url refuses.
var withLogin = regexp.MustCompile(`^((?i:https?)://)([^/:]*)(:[^/]*)?@([^/]*)`)

// WithoutCredentials returns a repository's address as it may be stored and shown.
func WithoutCredentials(repository string) string {
	return withLogin.ReplaceAllString(repository, "$1$4")
}

// loginAside moves a password from an address to git's environment, where a list of processes does not show it.
func loginAside(repository string) (address string, settings, environment []string) {
	parts := withLogin.FindStringSubmatch(repository)
	if parts == nil || parts[3] == "" {
		return repository, nil, nil
	}
	decoded := func(text string) string {
		plain, _ := url.PathUnescape(text)
		return cmp.Or(plain, text)
	}
	helper := "credential." + parts[1] + parts[4] + ".helper="
	return WithoutCredentials(repository),
		[]string{
			"-c", helper, "-c", helper + `!printf 'username=%s\npassword=%s\n' "$EPINIO_GIT_USER" "$EPINIO_GIT_PASSWORD"; :`,
		},
		[]string{"EPINIO_GIT_USER=" + decoded(parts[2]), "EPINIO_GIT_PASSWORD=" + decoded(parts[3][1:])}
}
