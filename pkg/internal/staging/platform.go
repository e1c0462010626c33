package staging

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

// addPlatform adds the folder /platform: the build's variables, and the buildpacks that the project asks for.
// stagingjob/build.sh completes it.
func (p *uploadArchive) addPlatform(platform appspec.BuildPlatform) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(platform.Environment)) {
		errs = append(errs, p.addFile("platform/env/"+key, []byte(platform.Environment[key])))
	}
	for _, name := range slices.Sorted(maps.Keys(platform.Files)) {
		errs = append(errs, p.addFile("platform/"+name, platform.Files[name]))
	}
	if len(platform.Group) == 0 {
		return errors.Join(errs...)
	}
	var group []buildpackName
	for i, buildpack := range platform.Group {
		group = append(group, buildpackName{buildpack.ID, buildpack.Version})
		if !slices.Contains(platform.Group[:i], buildpack) {
			errs = append(errs, p.addBuildpack(buildpack, i))
		}
	}
	order, err := toml.Marshal(map[string][]map[string][]buildpackName{"order": {{"group": group}}})
	return errors.Join(append(errs, err, p.addFile("platform/order.toml", order))...)
}

type buildpackName struct {
	ID      string `toml:"id"`
	Version string `toml:"version"`
}

func (p *uploadArchive) addBuildpack(b appspec.Buildpack, position int) error {
	folder := path.Join("platform/buildpacks", strings.ReplaceAll(b.ID, "/", "_"), b.Version)
	inSource := path.Join("/workspace", b.Folder)
	switch {
	case b.SetAside:
		aside := fmt.Sprint("platform/aside/", position)
		return errors.Join(p.addLink(aside+".from", inSource), p.addLink(folder, "/"+aside))
	case b.Folder != "":
		return p.addLink(folder, inSource)
	case b.ID == appspec.BuilderOrder: // a buildpack that consists of others; the builder's order is appended to it
		return p.addDescriptor(folder, b, "0.7", nil)
	case b.Script.Inline != "":
		start := "#!" + cmp.Or(b.Script.Shell, "/bin/sh") + "\n\n"
		return errors.Join(p.addDescriptor(folder, b, b.Script.API, []stack{{"*"}}),
			p.addProgram(folder+"/bin/detect", "#!/bin/sh\n"), p.addProgram(folder+"/bin/build", start+b.Script.Inline+"\n"))
	default:
		return nil
	}
}

type stack struct {
	ID string `toml:"id"`
}

func (p *uploadArchive) addDescriptor(folder string, b appspec.Buildpack, api string, stacks []stack) error {
	descriptor, err := toml.Marshal(struct {
		API       string        `toml:"api"`
		Buildpack buildpackName `toml:"buildpack"`
		Stacks    []stack       `toml:"stacks,omitempty"`
	}{api, buildpackName{b.ID, b.Version}, stacks})
	return errors.Join(err, p.addFile(folder+"/buildpack.toml", descriptor))
}

func (p *uploadArchive) addLink(name, target string) error {
	return p.add(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}, nil)
}

func (p *uploadArchive) addProgram(name, script string) error {
	return p.add(&tar.Header{Name: name, Mode: 0o775, Size: int64(len(script))}, strings.NewReader(script))
}
