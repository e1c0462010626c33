package appcmd

import (
	"context"
	"slices"
	"strconv"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s commands) variableNames(ctx context.Context, args []string) ([]string, error) {
	all, err := s.Client.Apps().Variables(ctx, args[0])
	return cmdutil.NamesOf(all, func(v epinio.Variable) string { return v.Name }), err
}

func (s commands) revisions(ctx context.Context, args []string) ([]string, error) {
	all, err := s.Client.Apps().History(ctx, args[0])
	all = slices.DeleteFunc(all, func(r epinio.Revision) bool { return r.Outcome != "deployed" })
	return cmdutil.NamesOf(all, func(r epinio.Revision) string {
		return strconv.Itoa(r.Revision) + "\t" + r.Action + " by " + ui.Plain(r.User)
	}), err
}
