package systems

import "context"

func await(ctx context.Context, closed <-chan struct{}) error {
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// A once is a sync.Once with an error, for which waiting ends with a context.
type once struct {
	first, done chan struct{}
	err         error
}

func newOnce() *once { return &once{first: make(chan struct{}, 1), done: make(chan struct{})} }

func (o *once) do(ctx context.Context, work func() error) error {
	select {
	case o.first <- struct{}{}:
		o.err = work()
		close(o.done)
	default:
		if err := await(ctx, o.done); err != nil {
			return err
		}
	}
	return o.err
}
