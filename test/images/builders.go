package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// A family imitates what sets one vendor's builders apart.
type family struct {
	name                string
	buildUser, runUser  string
	account             string
	buildUID, runUID    int
	gid                 int
	buildBase, runBase  []string
	newestPlatformMinor int
	// vendor starts the ids of its buildpacks, which are tried in the real builder's order.
	vendor string
	order  []composite
}

// A composite is a buildpack with a real one's name, which consists of one of ours and of an optional Procfile.
type composite struct{ name, part string }

var families = []family{
	{
		name: "paketo-like", account: "cnb", buildUser: "1001:1000",
		runUser: "1002:1000", buildUID: 1001, runUID: 1002, gid: 1000,
		buildBase: []string{"libc", "gnu"}, runBase: []string{"libc"}, newestPlatformMinor: 15,
		vendor: "paketo-buildpacks", order: []composite{
			{"go", "go"}, {"python", "python"}, {"nginx", "static"}, {"java", "java"}, {"nodejs", "node"},
			{"procfile", "procfile"}, {"fussy", "fussy"},
		},
	},
	{
		// Its tools are BusyBox's, so the staging scripts meet both kinds.
		name: "heroku-like", account: "heroku", buildUser: "heroku",
		runUser: "heroku", buildUID: 1000, runUID: 1000, gid: 1000,
		buildBase: []string{"libc", "busybox", "bash"}, runBase: []string{"libc", "busybox", "bash"}, newestPlatformMinor: 10,
		// The real one has no group for a Procfile alone. This one needs it for the transcripts' compiled apps.
		vendor: "heroku", order: []composite{
			{"python", "python"}, {"java", "java"}, {"go", "go"}, {"nodejs", "node"}, {"procfile", "procfile"},
		},
	},
}

const (
	stackID          = "io.epinio.test"
	buildpackVersion = "1.0.0"
)

func (f family) accountFiles(uid int) []file {
	return []file{
		{path: "etc/passwd", mode: 0o644, text: fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%[1]s:x:%d:%d::/home/%[1]s:/bin/sh\n",
			f.account, uid, f.gid)},
		{path: "etc/group", mode: 0o644, text: fmt.Sprintf("root:x:0:\n%s:x:%d:\n", f.account, f.gid)},
		{path: "etc/os-release", mode: 0o644, text: "ID=debian\nVERSION_ID=12\n"},
		{path: "home/" + f.account + "/", mode: 0o750, uid: uid, gid: f.gid},
	}
}

func baseLabels() map[string]string {
	return map[string]string{
		"io.buildpacks.stack.id":            stackID,
		"io.buildpacks.base.distro.name":    "debian",
		"io.buildpacks.base.distro.version": "12",
	}
}

func (f family) runImage() recipe {
	return recipe{
		name: "run-" + f.name + ":1", layers: f.runBase, files: f.accountFiles(f.runUID),
		config: v1.Config{User: f.runUser, Env: []string{path}, Labels: baseLabels()},
	}
}

func (f family) builder(runImage string, runtimes []string, buildpacks []file) (recipe, error) {
	metadata, err := f.metadata(runImage)
	if err != nil {
		return recipe{}, err
	}
	labels := baseLabels()
	labels["io.buildpacks.builder.metadata"] = metadata
	return recipe{
		name:   "builder-" + f.name + ":1",
		layers: slices.Concat(f.buildBase, []string{"lifecycle"}, runtimes),
		files: slices.Concat(f.accountFiles(f.buildUID), buildpacks, f.orderFiles(), []file{
			{path: "etc/builder-vendor", mode: 0o644, text: f.vendor},
			{path: "cnb/run.toml", mode: 0o644, text: fmt.Sprintf("[[images]]\n  image = %q\n", runImage)},
			{path: "cnb/stack.toml", mode: 0o644, text: fmt.Sprintf("[run-image]\n  image = %q\n", runImage)},
			{path: "workspace/", mode: 0o755, uid: f.buildUID, gid: f.gid},
			{path: "layers/", mode: 0o755, uid: f.buildUID, gid: f.gid},
			{path: "platform/env/", mode: 0o755},
		}),
		config: v1.Config{User: f.buildUser, WorkingDir: "/layers", Labels: labels, Env: []string{
			path, "CNB_STACK_ID=" + stackID, fmt.Sprint("CNB_USER_ID=", f.buildUID), fmt.Sprint("CNB_GROUP_ID=", f.gid),
		}},
	}, nil
}

// metadata is the label as pack writes it.
func (f family) metadata(runImage string) (string, error) {
	type object = map[string]any
	var platforms []string
	for minor := 7; minor <= f.newestPlatformMinor; minor++ {
		platforms = append(platforms, fmt.Sprint("0.", minor))
	}
	var buildpacks []object
	for _, c := range f.order {
		for _, id := range []string{f.vendor + "/" + c.name, "test/" + c.part} {
			buildpacks = append(buildpacks, object{"id": id, "version": buildpackVersion})
		}
	}
	label, err := json.Marshal(object{
		"description": "A " + f.name + " builder for tests",
		"buildpacks":  buildpacks,
		"stack":       object{"runImage": object{"image": runImage}},
		"images":      []object{{"image": runImage}},
		"lifecycle": object{"version": "0.21.17", "apis": object{
			"buildpack": object{"deprecated": []string{}, "supported": []string{"0.7", "0.8", "0.9", "0.10"}},
			"platform":  object{"deprecated": []string{}, "supported": platforms},
		}},
	})
	return string(label), err
}

// orderFiles returns the builder's order, and the composite buildpacks that it names.
func (f family) orderFiles() []file {
	entry := func(id string, optional bool) string {
		return fmt.Sprintf("[[order.group]]\nid = %q\nversion = %q\noptional = %t\n", id, buildpackVersion, optional)
	}
	order := file{path: "cnb/order.toml", mode: 0o644}
	var files []file
	for _, c := range f.order {
		id := f.vendor + "/" + c.name
		order.text += "[[order]]\n" + entry(id, false)
		descriptor := fmt.Sprintf("api = \"0.9\"\n[buildpack]\nid = %q\nversion = %q\n[[order]]\n", id, buildpackVersion) +
			entry("test/"+c.part, false) + entry("test/procfile", true)
		files = append(files, file{
			path: fmt.Sprintf("cnb/buildpacks/%s_%s/%s/buildpack.toml", f.vendor, c.name, buildpackVersion),
			mode: 0o644, text: descriptor,
		})
	}
	return append(files, order)
}

func (w *workshop) buildpackFiles() ([]file, error) {
	var files []file
	folder := os.DirFS(filepath.Join(w.sources, "buildpacks"))
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		id, rest, _ := strings.Cut(name, "/")
		files = append(files, file{
			path: fmt.Sprintf("cnb/buildpacks/test_%s/%s/%s", id, buildpackVersion, rest), text: string(text), mode: 0o755,
		})
		return err
	})
	return files, err
}
