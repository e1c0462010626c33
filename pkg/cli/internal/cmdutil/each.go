package cmdutil

import (
	"cmp"
	"context"
	"fmt"
)

// Each does something for each of the names, or with no names for all that the lister finds.
// One that fails does not stop the others: the last failure is returned, and earlier ones are shown as they happen.
func (s *Session) Each(ctx context.Context, names []string, all Lister, do func(name string) error) error {
	if len(names) == 0 {
		found, err := all(ctx, nil)
		if err != nil {
			return err
		}
		names = found
	}
	var failure error
	for _, name := range names {
		if err := do(name); err != nil {
			if failure != nil {
				s.ShowError(failure)
			}
			failure = err
			if len(names) > 1 {
				failure = fmt.Errorf("%s: %w", name, err)
			}
		}
		if ctx.Err() != nil {
			return cmp.Or(failure, ctx.Err())
		}
	}
	return failure
}
