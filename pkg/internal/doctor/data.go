package doctor

import (
	"context"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

const dataCheck = "data"

// checkData gives the age of each service's last backup, and what endangers its data.
func (d *doctor) checkData(ctx context.Context) {
	manager := services.Manager{Cluster: d.cluster}
	all, err := manager.Names(ctx)
	if err != nil { // the check of the permissions says why
		return
	}
	for _, name := range all {
		service, err := manager.Show(ctx, name)
		if err != nil {
			d.note(dataCheck, Unknown, "%s: %v", name, err)
			continue
		}
		last := name + " has no backup"
		if !service.Backups.Last.IsZero() {
			last = "the last good backup of " + name + " is " + ui.Age(service.Backups.Last) + " old"
		}
		if len(service.Warnings) == 0 {
			d.note(dataCheck, OK, "%s", last)
		} else {
			d.add(Finding{
				Check: dataCheck, Status: Problem, Message: strings.Join(service.Warnings, "; "), Evidence: []string{last},
			})
		}
	}
}
