package manifest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

func TestEachOfPacksWaysToNameABuildpack(t *testing.T) {
	const group = "[[io.buildpacks.group]]\n"
	for text, want := range map[string]string{
		group + `id = "a/b"`:                                   "a/b@",
		group + `id = "a/b@1.2.3"`:                             "a/b@1.2.3",
		group + `uri = "a/b"`:                                  "a/b@",
		group + `uri = "urn:cnb:builder:a/b@1"`:                "a/b@1",
		group + `uri = "urn:cnb:registry:a/b"`:                 "a/b@",
		group + `id = "from=builder:a/b"`:                      "a/b@",
		group + `uri = "from=builder"`:                         "epinio/builder-order@",
		group + `uri = "./own/"`:                               "me/own@2 in own",
		group + `uri = "file://own"`:                           "me/own@2 in own",
		group + `id = "own"`:                                   "me/own@2 in own",
		"[[build.buildpacks]]\nid = 'a/b'\nversion = '1'":      "a/b@1",
		group + "id = 'a'\nscript = {api='0.10', inline='ls'}": "a@0.0.0",

		"[io.buildpacks]\npre.group = [{id='a'}, {id='b'}]\npost.group = [{id='c'}]": "b@, a@, epinio/builder-order@, c@",

		group + `uri = "docker://example.com/a:1"`:  `error: uri = "docker://example.com/a:1"`,
		group + `uri = "https://example.com/a.tgz"`: `error: uri = "https://example.com/a.tgz"`,
		group + `uri = "../elsewhere"`:              `error: uri = "../elsewhere"`,
		group + `uri = "packed.cnb"`:                `error: uri = "packed.cnb"`,
		group + `version = "1"`:                     "error: neither an id nor a uri",
		group + "id = 'a'\nscript.inline = 'ls'":    "error: needs an id and a script.api",

		group + "id = '../a'\nscript = {api='0.10', inline='ls'}": "error: needs an id and a script.api",
	} {
		folder := filepath.Dir(save(t, "project.toml", text))
		if err := os.CopyFS(folder, fstest.MapFS{
			"own/buildpack.toml": {Data: []byte("[buildpack]\nid = 'me/own'\nversion = '2'")}, "packed.cnb": {},
		}); err != nil {
			t.Fatal(err)
		}
		var warned warnings
		project, err := LoadProject(folder, warned.add)
		var got []string
		for _, b := range project.Group {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s@%s in %s", b.ID, b.Version, b.Folder), " in "))
		}
		if cause, refused := strings.CutPrefix(want, "error: "); refused {
			if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v, %v", text, got, err)
			}
		} else if err != nil || len(warned) > 0 || strings.Join(got, ", ") != want {
			t.Errorf("%q: got %v, %v, %v", text, got, warned, err)
		}
	}
}

func TestAProcfileAsPeopleSaveIt(t *testing.T) {
	want := map[string]string{"web": "serve --to grüß:$PORT", "mail-queue": "work # hard"}
	for form, text := range saved.Forms("# a comment\nweb: serve --to grüß:$PORT \n\n  Mail_Queue:work # hard\n") {
		var warned warnings
		got := LoadProcfile(filepath.Dir(save(t, "Procfile", text)), warned.add)
		// Buildpacks read the file too, and only as UTF-8 with LF or CRLF.
		misread := !strings.HasPrefix(text, "# a") || !strings.Contains(text, "\n")
		if !maps.Equal(got, want) || misread != (len(warned) > 0) {
			t.Errorf("%s: got %q, %v", form, got, warned)
		}
	}

	var warned warnings
	got := LoadProcfile(filepath.Dir(save(t, "Procfile", "web serve\nclock: tick\nbot: \xe9\n-a: b")), warned.add)
	if len(got) != 1 || len(warned) != 3 || !strings.Contains(warned[0], "line 1 is ignored: write it as NAME: COMMAND") {
		t.Errorf("got %q, %q", got, warned)
	}
}
