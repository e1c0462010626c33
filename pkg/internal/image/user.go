package image

import (
	"archive/tar"
	"io"
	"path"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// LookUpUser returns the ids that an image's /etc/passwd has for a name, or zeros. The kubelet can tell that a user is
// not root only from a number.
func LookUpUser(image v1.Image, user string) (uid, gid int64) {
	name, _, _ := strings.Cut(user, ":")
	files := mutate.Extract(image) // the newest layer comes first
	defer files.Close()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if err != nil {
			return 0, 0
		}
		if path.Join("/", header.Name) != "/etc/passwd" {
			continue
		}
		text, _ := io.ReadAll(io.LimitReader(archive, 1<<20))
		for line := range strings.Lines(string(text)) {
			if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == name {
				uid, _ = strconv.ParseInt(fields[2], 10, 32)
				gid, _ = strconv.ParseInt(fields[3], 10, 32)
				return uid, gid
			}
		}
		return 0, 0
	}
}
