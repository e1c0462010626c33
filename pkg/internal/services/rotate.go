package services

import (
	"context"
	"fmt"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/toolpod"
)

// A rotation stores both passwords, gives the release the new one, has the server follow, and then forgets the old.
// So wherever it is cut short, the one that the server has is stored.

func (p plan) tryRotation(ctx context.Context, i instance) error {
	if err := p.setPasswords(ctx, i, p.decision.Data.Previous); err != nil {
		return fault.Explain(fmt.Errorf("the password of %s cannot be changed: %w", i.name, err)).Advise("It is as it was.")
	}
	return nil
}

func (p plan) changePassword(ctx context.Context, w *release.Writer, i instance) error {
	changing := w.Report.Beginf("Changing the password of %s", i.name)
	err := p.setPasswords(ctx, i, p.decision.Data.Passwords)
	// The server may be starting, and some charts restart it for a new Secret.
	for attempt := 0; err != nil && attempt < 20 && ctx.Err() == nil; attempt++ {
		kube.Pause(ctx, 3*time.Second)
		err = p.setPasswords(ctx, i, p.decision.Data.Passwords)
	}
	if err == nil {
		err = writeDataRecord(ctx, w, p.decision.Data.Rotated())
	}
	if err != nil {
		return fault.Explain(fmt.Errorf("changing the password of %s: %w", i.name, err)).
			Advise("Both passwords are stored. To finish: kubectl epinio service rotate %s", i.name)
	}
	changing.Endf("Changed the password of %s", i.name)
	return nil
}

func (p plan) setPasswords(ctx context.Context, i instance, passwords map[string]string) error {
	return i.withShell(ctx, p.tools, p.tools.operations.Rotate, func(shell toolpod.Shell) error {
		_, err := shell.With("OLD_", p.decision.Data.Previous).With("NEW_", passwords).Run(ctx, "rotate")
		return err
	})
}

func unfinishedRotation(name string) string {
	return fmt.Sprintf("a change of the password of %s has not finished", name)
}

// refuseWhileRotating is for what needs a server to get ready. Its probe may use a password that it does not have yet.
func (i instance) refuseWhileRotating(ctx context.Context) error {
	data, err := i.readDataRecord(ctx)
	if err == nil && data.Rotating() {
		return fault.InUse.Errorf("%s", unfinishedRotation(i.name)).
			Advise("Finish that first: kubectl epinio service rotate %s", i.name)
	}
	return err
}
