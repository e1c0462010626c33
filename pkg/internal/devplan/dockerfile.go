package devplan

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/patterns"
)

// A Layout says how a Dockerfile has put the source into an image.
type Layout struct {
	copies []dockerfile.Copy
	// Folders are those of the image that files can be synced to. The pod has a copy of each that it may write.
	Folders []string
}

// systemFolders are too large to copy, or hold what the runtime mounts.
var systemFolders = []string{
	"/", "/bin", "/etc", "/lib", "/sbin", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/usr/share",
	"/var",
}

// NewLayout takes the folders that whole folders are copied to, and those that files are copied into by name.
func NewLayout(copies []dockerfile.Copy, isFolder func(name string) bool) Layout {
	var folders []string
	for _, c := range copies {
		isToFolder := c.IntoFolder || c.Source == "." || isFolder(c.Source)
		if c.Destination != "" && isToFolder && !slices.Contains(systemFolders, c.Destination) {
			folders = append(folders, c.Destination)
		}
	}
	layout := Layout{copies: copies}
	for _, folder := range appspec.Set(folders) {
		if !layout.holds(folder) {
			layout.Folders = append(layout.Folders, folder)
		}
	}
	return layout
}

func (l Layout) holds(place string) bool {
	return slices.ContainsFunc(l.Folders, func(folder string) bool { return strings.HasPrefix(place, folder+"/") })
}

// locate returns the places that a path can be synced to, and whether those are all. FeedsRun is as in a Copy.
func (l Layout) locate(name string, isFolder bool) (places []string, areAll, feedsRun bool) {
	areAll = true
	for i, c := range l.copies {
		place, isTaken := c.Place(name, isFolder)
		if !isTaken {
			continue
		}
		isReplaced := slices.ContainsFunc(l.copies[i+1:], func(later dockerfile.Copy) bool {
			return later.Destination == place && !later.IntoFolder && !isFolder
		})
		feedsRun = feedsRun || c.FeedsRun
		if !l.holds(place) {
			areAll = false
		} else if !isReplaced {
			places = append(places, place)
		}
	}
	return appspec.Set(places), areAll, feedsRun
}

// ForDockerfile returns the rules of a source that a Dockerfile builds. A file is synced if the image has it as it is,
// and no RUN step may have made something of it. The manifest can overrule that, for a file that has a place.
func ForDockerfile(dev appspec.Dev, layout Layout) Rules {
	rebuild := patterns.Git(dev.Rebuild, "", "")
	return Rules{
		Places: func(name string, isFolder bool) []string {
			places, _, _ := layout.locate(name, isFolder)
			return places
		},
		needsBuild: func(name string) bool {
			places, areAll, feedsRun := layout.locate(name, false)
			if matched, decided := rebuild.VerdictWithin(name, false); matched || decided && len(places) > 0 {
				return matched
			}
			return !areAll || feedsRun
		},
		restarts: ptr.Deref(dev.Restart, true),
	}
}
