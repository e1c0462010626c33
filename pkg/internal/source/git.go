package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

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
	var g git
	for _, g = range logins(repository) {
		commit, err = g.checkOut(ctx, public, revision, into)
		if err == nil || g.cloned {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("fetching %s: %w", public, context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.Invalid.Errorf("pushing from a repository needs git").Advise("Install git, or push a folder.")
	case err != nil:
		return "", fault.Invalid.Errorf("cannot fetch %s from %s", cmp.Or(revision, "HEAD"), public).
			Showing(strings.Split(g.complaint, "\n")...).
			Advise("Your own git and its credentials are used. Try: git ls-remote %s", public)
	}
	return commit, nil
}

// A git runs the user's own, with some more settings and variables.
type git struct {
	settings, environment []string

	// complaint is what the last command printed to standard error.
	complaint string
	cloned    bool
}

func (g *git) run(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", slices.Concat(g.settings, args)...)
	command.Env = append(os.Environ(), g.environment...)
	command.WaitDelay = time.Second // git's helpers outlive it, and keep its output open
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	g.complaint = strings.TrimSpace(stderr.String())
	if errors.Is(err, exec.ErrWaitDelay) { // git has succeeded, and left a daemon such as its credential cache
		err = nil
	}
	return strings.TrimSpace(string(output)), err
}

func (g *git) checkOut(ctx context.Context, repository, revision, into string) (string, error) {
	g.settings = append(g.settings, "-c", "core.autocrlf=false", "-c", "advice.detachedHead=false")
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		g.environment = append(g.environment, "GIT_TERMINAL_PROMPT=0")
	}
	// A shallow clone serves a branch or a tag. A commit may be abbreviated, and then only the history can say which.
	shallow := []string{"clone", "--quiet", "--no-checkout", "--depth=1"}
	if revision != "" {
		shallow = append(shallow, "--branch="+revision)
	}
	target := "HEAD"
	_, err := g.run(ctx, append(shallow, "--", repository, into)...)
	if err != nil && revision != "" {
		target = revision
		_, err = g.run(ctx, "clone", "--quiet", "--no-checkout", "--", repository, into)
	}
	if err != nil {
		return "", err
	}
	g.cloned = true
	commit, err := g.run(ctx, "-C", into, "rev-parse", "--verify", "--quiet", target+"^{commit}")
	g.complaint = cmp.Or(g.complaint, "there is no such branch, tag or commit")
	if err == nil {
		_, err = g.run(ctx, "-C", into, "checkout", "--quiet", "--force", commit)
	}
	if err == nil {
		_, err = g.run(ctx, "-C", into, "submodule", "update", "--quiet", "--init", "--recursive")
	}
	return commit, err
}

// Head returns the commit that is checked out in a folder, and whether the folder has changes on top of it.
// The commit is empty if git cannot tell.
func Head(ctx context.Context, folder string) (commit string, dirty bool) {
	if _, inRepository := repositoryOf(folder); !inRepository {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	g := git{settings: []string{"-C", folder, "--no-optional-locks"}}
	commit, commitErr := g.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	changes, statusErr := g.run(ctx, "status", "--porcelain", "--untracked-files=normal", "--", ".")
	if commitErr != nil || statusErr != nil {
		return "", false
	}
	return commit, changes != ""
}

// withLogin takes an address apart by hand, since git accepts passwords that net/url refuses.
var withLogin = regexp.MustCompile(`^((?i:https?)://)([^/:]*)(:[^/]*)?@([^/]*)`)

// WithoutCredentials returns a repository's address as it may be stored and shown.
func WithoutCredentials(repository string) string {
	return withLogin.ReplaceAllString(repository, "$1$4")
}

// logins returns the ways to log in that an address stands for, to be tried in turn.
// Each has the login in git's environment, where a list of processes does not show it.
func logins(repository string) []git {
	parts := withLogin.FindStringSubmatch(repository)
	if parts == nil {
		return []git{{}}
	}
	decoded := func(text string) string {
		plain, _ := url.PathUnescape(text)
		return cmp.Or(plain, text)
	}
	environment := []string{
		"EPINIO_GIT_USER=" + decoded(parts[2]), "EPINIO_GIT_PASSWORD=" + decoded(strings.TrimPrefix(parts[3], ":")),
	}
	credential := "credential." + parts[1] + parts[4]
	const helper = `!printf 'username=%s\npassword=%s\n' "$EPINIO_GIT_USER" "$EPINIO_GIT_PASSWORD"; :`
	asGiven := git{
		settings: []string{"-c", credential + ".helper=", "-c", credential + ".helper=" + helper}, environment: environment,
	}
	if parts[3] != "" {
		return []git{asGiven}
	}
	// A name alone is either a token, or a user whose password git has to find or ask for.
	asUser := git{settings: []string{"--config-env", credential + ".username=EPINIO_GIT_USER"}, environment: environment}
	return []git{asGiven, asUser}
}
