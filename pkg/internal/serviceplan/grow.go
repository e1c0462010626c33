package serviceplan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
)

// A Growth is a claim that is to be larger.
type Growth struct {
	Claim    string
	From, To resource.Quantity
	// Backups is true of the volume for those.
	Backups bool
}

// growths returns those that a change asks for, and refuses to shrink a volume. A size that stays as it was rendered
// asks for nothing, whatever the claim has.
func growths(s Stored, draft Draft, facts Facts) ([]Growth, error) {
	var all []Growth
	owned := draft.Data.covering(facts.Wanted).OwnedClaims(s.Name, facts.Claims)
	before, wanted := kubeobj.ClaimSizes(facts.Current...), kubeobj.ClaimSizes(facts.Wanted...)
	for _, pattern := range slices.Sorted(maps.Keys(wanted)) {
		size := wanted[pattern]
		then, rendered := before[pattern]
		for _, claim := range facts.Claims {
			if rendered && then.Equal(size) || !slices.Contains(owned, claim.Name) ||
				!kubeobj.MatchesAny([]string{pattern}, claim.Name) {
				continue
			}
			switch has := sizeOf(claim); {
			case has.Cmp(size) < 0:
				all = append(all, Growth{Claim: claim.Name, From: has, To: size})
			case has.Cmp(size) > 0 && rendered && then.Cmp(size) > 0:
				return nil, fault.Invalid.Errorf("the volume %s cannot shrink from %s to %s", claim.Name, &has, &size).
					Advise("%s", draft.Record.wayToAnotherVolume())
			}
		}
	}
	size, err := quantity.Parse(draft.Record.Backup.Size)
	for _, claim := range facts.Claims {
		isForBackups := claim.Name == names.BackupVolume(names.ServiceRelease(s.Name))
		if has := sizeOf(claim); err == nil && isForBackups && has.Cmp(size) < 0 {
			all = append(all, Growth{Claim: claim.Name, From: has, To: size, Backups: true})
		}
	}
	return all, nil
}

func sizeOf(claim corev1.PersistentVolumeClaim) resource.Quantity {
	return *claim.Spec.Resources.Requests.Storage()
}

func (r Record) wayToAnotherVolume() string {
	if !r.canBeCloned() {
		return "Order a new service of that size, and move the data. " +
			"If the entry gets the operations backup and restore, 'service clone' does that."
	}
	return "Copy the data to a new service, and bind the apps to that: " +
		"kubectl epinio service clone " + r.Name + " NEW --set size=SIZE"
}

// Refused is the error for a growth that the cluster does not allow.
func (g Growth) Refused(of Record, answer error) error {
	err := fault.Invalid.Errorf("the volume %s cannot grow from %s to %s", g.Claim, &g.From, &g.To).Showing(answer.Error())
	if g.Backups {
		return err.Advise("Keep fewer backups. Or download and delete them all, with no schedule: " +
			"the next backup then makes a new volume.")
	}
	return err.Advise("%s", of.wayToAnotherVolume())
}
