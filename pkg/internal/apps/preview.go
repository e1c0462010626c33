package apps

import "context"

// A Preview is what a dry run found.
type Preview struct{}

func (p *plan) preview(context.Context) (Result, error) { return Result{Effect: Planned}, nil }
func (s *subject) previewDeletion() (Result, error)     { return Result{Effect: Planned}, nil }
