package backupplan

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Listing is what a volume or a bucket holds.
type Listing struct {
	// Backups are oldest first.
	Backups []view.Backup
	// Time is the cluster's, when it was made.
	Time time.Time
	// UnfinishedRestore means that a restore has begun to change the data, and has neither ended nor been undone.
	UnfinishedRestore bool
}

var backupFile = regexp.MustCompile(`^(\d{8}-\d{6}-[a-z-]+)(\.[a-z0-9]+)+$`)

// ParseListing reads lines of four kinds: a backup's record as JSON, "SIZE FILE", "time TIME" and "restoring".
// A backup counts only if its record is whole and its file has the recorded length.
func ParseListing(text string) Listing {
	var listing Listing
	sizes := map[string]string{}
	for line := range strings.Lines(text) {
		var backup view.Backup
		switch first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case json.Unmarshal([]byte(line), &backup) == nil:
			listing.Backups = append(listing.Backups, backup)
		case first == "time":
			listing.Time, _ = time.Parse(time.RFC3339, rest)
		case first == "restoring":
			listing.UnfinishedRestore = true
		default:
			sizes[rest] = first
		}
	}
	listing.Backups = slices.DeleteFunc(listing.Backups, func(b view.Backup) bool {
		name := backupFile.FindStringSubmatch(b.File)
		return name == nil || name[1] != b.ID || b.SHA256 == "" || sizes[b.File] != strconv.FormatInt(b.Size, 10)
	})
	slices.SortFunc(listing.Backups, byAge)
	return listing
}

func byAge(a, b view.Backup) int { return cmp.Compare(a.ID, b.ID) }

// Merge lists each backup once, with the places that have it.
func Merge(inCluster, inBucket []view.Backup) []view.Backup {
	all := slices.Clone(inCluster)
	for i := range all {
		all[i].InCluster, all[i].InBucket = true, false
	}
	for _, backup := range inBucket {
		same := func(b view.Backup) bool { return b.ID == backup.ID && b.SHA256 == backup.SHA256 }
		if i := slices.IndexFunc(all, same); i >= 0 {
			all[i].InBucket = true
		} else {
			backup.InCluster, backup.InBucket = false, true
			all = append(all, backup)
		}
	}
	slices.SortStableFunc(all, byAge)
	return all
}

// Latest stands for the newest backup, apart from those that a restore has taken: a restore that is run again must
// bring the same data.
const Latest = "latest"

// Find picks a backup by its ID, its file's name, or Latest.
func Find(all []view.Backup, name string) (view.Backup, error) {
	for _, backup := range slices.Backward(all) {
		if name == backup.ID || name == backup.File || name == Latest && backup.Kind != view.BeforeRestore {
			return backup, nil
		}
	}
	return view.Backup{}, fault.NotFound.Errorf("there is no backup %q", name)
}
