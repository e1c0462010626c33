package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

const (
	uploadAttempts = 4
	// largeUpload is the size of source from which the faster protocol is worth a request that may be refused.
	largeUpload = 10 << 20
)

// An upload gives a Job its source.
type upload struct {
	*Run
	Input
	packer *packer
	// digest is that of the source that the build got.
	digest string
	// cacheDropped means that the volume has been found full, and its cache was dropped.
	cacheDropped bool
}

// run starts over if the connection breaks, a file changes, or the cache is in the way.
func (u *upload) run(ctx context.Context) error {
	step := u.report.Beginf("Uploading")
	for attempt := 1; ; attempt++ {
		sent, err := u.try(ctx, attempt)
		switch {
		case err == nil && u.Tree == nil:
			step.Endf("Using the stored source")
			return nil
		case err == nil:
			files, _ := u.Tree.Index.Totals()
			step.Endf("Uploaded %d of %s, %s", sent.files, progress.Count(files, "file"), progress.Bytes(sent.size))
			return nil
		case errors.Is(err, errAlreadyStarted): // only the confirmation was lost
			step.Endf("Uploaded")
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("uploading: %w", context.Cause(ctx))
		case errors.Is(err, errDiskFull) && u.dropCache(ctx):
			u.report.Warnf("the app's volume is full, so this build starts without its cache; see the setting storageSize")
			continue
		case errors.Is(err, ErrNoSource), errors.Is(err, ErrOtherSource), !retriable(err):
			return err
		case u.hasEnded(ctx):
			// The build has failed without the source, at the registry for instance, and its log says why.
			_, verdict := u.follow(ctx)
			return cmp.Or(verdict, err)
		case attempt >= uploadAttempts:
			return fault.Failed.Errorf("the upload failed %d times: %w", attempt, err).
				Advise("The stored source is unharmed. Push again.")
		}
		u.report.Warnf("the upload starts over: %v", err)
		if !errors.Is(err, source.ErrChanged) {
			kube.Pause(ctx, time.Duration(attempt)*300*time.Millisecond)
		} else if err := u.rescan(ctx); err != nil {
			return err
		}
	}
}

// retriable is true of failures that nobody has explained yet.
func retriable(err error) bool {
	_, explained := errors.AsType[*fault.Error](err)
	return !explained && kube.Transient(err)
}

// open starts the receiver. Only a first attempt tries SPDY, so that a gateway which breaks it cannot fail a push.
func (u *upload) open(ctx context.Context, attempt int) (*receiverSession, error) {
	command := append(stagingjob.ReceiveCommand(), u.root())
	if attempt == 1 && u.isLarge() {
		session, err := openSession(ctx, func(ctx context.Context, streams kube.Streams) error {
			return u.cluster.ExecOverSPDY(ctx, u.builder(), command, streams)
		})
		if err == nil {
			return session, nil
		}
	}
	return openSession(ctx, func(ctx context.Context, streams kube.Streams) error {
		return u.cluster.Exec(ctx, u.builder(), command, streams)
	})
}

// isLarge reports whether much will be sent. Of a volume that has a source, only the receiver can tell.
func (u *upload) isLarge() bool {
	if !u.emptyVolume || u.Tree == nil {
		return false
	}
	_, size := u.Tree.Index.Totals()
	return size >= largeUpload
}

func (u *upload) try(ctx context.Context, attempt int) (*uploadArchive, error) {
	c, err := u.open(ctx, attempt)
	if err != nil {
		return nil, err
	}
	defer c.close()
	switch {
	case u.Tree != nil:
		u.digest = u.Tree.Digest()
	case len(c.stored) == 0:
		return nil, ErrNoSource
	default:
		u.digest = c.stored.Index().Digest()
		if u.Stored != "" && u.digest != u.Stored {
			return nil, ErrOtherSource
		}
	}
	p, err := u.packer.archiveFor(c.stored)
	if err != nil {
		return nil, err
	}
	return p, c.send(p, u.report)
}

func (u *upload) rescan(ctx context.Context) error {
	tree, err := u.Tree.Rescan(ctx)
	if err != nil {
		return err
	}
	u.packer.close()
	u.Tree, u.packer = tree, newPacker(ctx, tree, u.Platform)
	return nil
}

// dropCache removes all from the volume that is not the source. It reports whether that was worth doing.
func (u *upload) dropCache(ctx context.Context) bool {
	if u.emptyVolume || u.cacheDropped {
		return false
	}
	u.cacheDropped = true
	_, err := u.cluster.Output(ctx, u.builder(), "/bin/sh", "-c",
		`cd "$0/volume" && rm -rf cache/* source/*.tar source/*.partial`, u.root())
	return err == nil
}
