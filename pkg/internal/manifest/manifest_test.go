package manifest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

type warnings []string

func (w *warnings) add(event progress.Event) { *w = append(*w, event.Text) }

func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := map[string]string{"V": "1.10", "NO": "no", "N": "007", "U": "grüß"}
	for form, text := range saved.Forms("---\nx-base: &base {V: 1.10, N: 1}\nconfiguration:\n" +
		"  instances: \"2\"\n  environment:\n    <<: *base\n    NO: no\n    N: 007\n    U: grüß\n---\n") {
		var warned warnings
		m, err := Load(save(t, "epinio.yml", text), warned.add)
		if err != nil || len(warned) > 0 ||
			!maps.Equal(m.Configuration.Environment, want) || *m.Configuration.Instances != 2 {
			t.Errorf("manifest, %s: got %v, %v, %v", form, m.Configuration.Environment, warned, err)
		}
	}
	for form, text := range saved.Forms("# note\nV=1.10\n\nexport NO = no # note\nN='007'\nU=\"grüß\"\n") {
		if got, err := LoadEnvFile(save(t, ".env", text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("env file, %s: got %v, %v", form, got, err)
		}
	}
	for form, text := range saved.Forms("[_]\nid = \"x\"\n[io.buildpacks]\n\texclude = [\"grüß\"]\n") {
		var warned warnings
		if got, err := LoadProject(filepath.Dir(save(t, "project.toml", text)), warned.add); err != nil ||
			len(warned) > 0 || strings.Join(got.Exclude, "") != "grüß" {
			t.Errorf("project.toml, %s: got %v, %v, %v", form, got, warned, err)
		}
	}
}

func TestBadManifestsNameLineAndCause(t *testing.T) {
	bomb := "a: &a [x,x,x,x,x,x,x,x,x]\n"
	for c := 'b'; c <= 'k'; c++ {
		bomb += strings.NewReplacer("N", string(c), "P", string(c-1)).Replace("N: &N [*P,*P,*P,*P,*P,*P,*P,*P,*P]\n")
	}
	for text, want := range map[string]string{
		"configuration:\n\tinstances: 1":                   "line 2: the line is indented with a tab",
		"name: a\nname: b":                                 `line 2: the key "name" is already defined at line 1`,
		"configuration:\n  instances: two":                 "line 2: configuration.instances must be a whole number",
		"configuration:\n  environment: [A=hush]":          "line 2: configuration.environment must be keys with values",
		"configuration:\n  environment:\n    A: {hush: 1}": "line 3: configuration.environment.A must be one value",
		"name: a\n---\nname: b":                            "line 2: a second YAML document",
		"origin: {path: a, container: b}":                  "more than one origin",
		"name: caf\xe9\n":                                  "line 1: the text is neither UTF-8 nor UTF-16",
		"configuration:\n  environment:\n    A: !hush":     "line 3: a value starts with '!' or '&'",
		"configuration:\n  environment:\n    A: &hush":     "line 3: a value starts with '!' or '&'",
		"configuration:\n  environment:\n    A: *hush":     "line 3: a value starts with '*'",
		"```yaml\nname: a\n```":                            "line 1: found character",
		"name:\u00a0a\nnamespace: b":                       "line 1: a no-break space follows the colon",
		strings.Repeat("a: 1\n", 10_001):                   "more keys than the limit",
		"just words":                                       "line 1: the file must be keys with values",
		"a: &a [*a]":                                       "contains itself",
		bomb:                                               "with its aliases written out, it is over the limit",
		strings.Repeat("[", 20000):                         "exceeded max depth",
		strings.Repeat("#", 1<<20+1):                       "limit of 1 MiB",
	} {
		if _, err := Load(save(t, "epinio.yml", text), nil); !fault.Is(err, fault.Invalid) ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.40q: want %q, got: %v", text, want, err)
		}
	}
}

func TestAProjectCannotBeNestedWithoutBound(t *testing.T) {
	for text, refused := range map[string]bool{
		"a=" + strings.Repeat("{a=", 2000): true, strings.Repeat(`"a,".`, 2000) + "a=1": true,
		"a=" + strings.Repeat("[\n", 2000): true,
		"a='''" + strings.Repeat("[.\n", 100) + "'''\n" + `b="\"` + strings.Repeat("{.",
			100) + `" # ` + strings.Repeat("[", 100): false,
	} {
		_, err := LoadProject(filepath.Dir(save(t, "project.toml", text)), nil)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "deeper than the limit") {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestUnknownKeysGetTheNearestKnownOne(t *testing.T) {
	var got warnings
	_, err := Parse("epinio.yml", "instances: 2\nconfiguration:\n  enviroment: {A: b}\n", got.add)
	want := `epinio.yml, line 1: unknown key "instances" is ignored; it belongs under "configuration"` + "\n" +
		`epinio.yml, line 3: unknown key "configuration.enviroment" is ignored; did you mean "environment"?`
	if err != nil || strings.Join(got, "\n") != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAManifestThatUpstreamWrote(t *testing.T) {
	var warned warnings
	m, err := Parse("m", `name: blog
namespace: workspace
configuration:
  configurations: [mail, x0123456789abcdef0123456789ab-auth]
  services: [cache]
  environment_grouped: {user: {A: b}}
  replace_env: false
origin: {archive: false, git: {url: "https://example.com/r", branch: main, provider: github}}
staging: {builder: example.com/builder}
`, warned.add)
	if change := m.Change(); err != nil || len(warned) != 1 ||
		strings.Join(*change.Configurations, "") != "mail" || change.Origin.Git.Revision != "main" {
		t.Errorf("got %+v, %v, %v", change, warned, err)
	}
}

func TestPushingTheWrittenManifestChangesNothing(t *testing.T) {
	place, folder := appspec.Place{Name: "shop", Namespace: "team", Domain: "example.com"}, t.TempDir()
	text := rapid.OneOf(rapid.String().Filter(appspec.IsText), rapid.SampledFrom([]string{
		"", "no", "007", "1.10", "~", "null", " a", "a\n", "\n\ta: b\n", "<<", "{{ x }}", "\r\n", "\u0085", "\t\n",
	}))
	word := rapid.StringMatching(`[a-z0-9]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		change := appspec.Change{
			Instances:      rapid.Ptr(rapid.Int32Range(0, 9), true).Draw(t, "instances"),
			Environment:    rapid.MapOf(rapid.StringMatching(`[A-Za-z_]{1,4}`), text).Draw(t, "env"),
			Routes:         rapid.Ptr(rapid.SliceOf(rapid.StringMatching(`[a-z]{1,3}\.test(/[a-z])?`)), true).Draw(t, "routes"),
			Configurations: rapid.Ptr(rapid.SliceOf(word), true).Draw(t, "configurations"),
			Settings:       rapid.MapOf(word, text).Draw(t, "settings"),
			Origin: rapid.SampledFrom([]appspec.Origin{
				{Path: folder}, {Container: "example.com/i"}, {Git: appspec.Git{URL: "u", Revision: "1.10"}},
			}).Draw(t, "origin"),
			Declared: &appspec.Declared{BuildBindings: rapid.SliceOf(word).Draw(t, "bindings"), Runtime: appspec.Runtime{
				Command: rapid.SliceOf(text).Draw(t, "command"), Allow: rapid.Ptr(rapid.SliceOf(word), true).Draw(t, "allow"),
				Processes: rapid.MapOf(word, rapid.Just(appspec.Process{})).Draw(t, "processes"),
			}},
		}
		stored := appspec.Record{Name: "shop", Spec: appspec.NewSpec().Apply(change, place)}
		stored.Spec.Stopped = rapid.Bool().Draw(t, "stopped")
		stored.Spec.Services = rapid.SliceOf(word).Draw(t, "services")
		written, err := Describe(stored, place, folder).Text()
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(folder, "epinio.yml")
		if err := os.WriteFile(path, []byte(written), 0o644); err != nil {
			t.Fatal(err)
		}
		m, err := Load(path, func(e progress.Event) { t.Errorf("%s", e.Text) })
		if err != nil {
			t.Fatalf("%v\n%s", err, written)
		}
		pushed := appspec.Record{Spec: stored.Spec.Apply(m.Change(), place)}
		if differences := pushed.Differences(stored); len(differences) > 0 || pushed.Spec.Origin != stored.Spec.Origin {
			t.Fatalf("it changes %v\n%s", differences, written)
		}
	})
}

func TestEnvFiles(t *testing.T) {
	for text, want := range map[string]string{
		`A=pa$$word$HOME`: "pa$$word$HOME", `A=a#b`: "a#b", `A=`: "", `A= # note`: "", `A=a=b,c`: "a=b,c", `A='\n'`: `\n`,
		`A="a\n\"b\" \\ C:\dir"`: "a\n\"b\" \\ C:\\dir", "A=\"one\ntwo\" # note": "one\ntwo", "A=1\nA=2": "2",
	} {
		if got, err := parseEnvFile(".env", text); err != nil || len(got) != 1 || got["A"] != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"\nA", "\nA=\"hush", "\nA='a'b", "\n=1", "\nA: 1"} {
		if _, err := parseEnvFile(".env", text); err == nil ||
			!strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// The parsers get seeded soups of their own syntax. They may refuse, but only as invalid input.
func TestParsersSurviveAnything(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"configuration", "environment", "command", "processes", "A", ": ", ":", "\n",
		"  ", "- ", "[", "]", "{", "}", ",", "&a ", "*a", "<<", "? ", "!!binary ",
		"!", "io.buildpacks", ".", "group", "uri", "exclude", "~", "|", "\"", "'", "=", "\\", "#", "---", "1", "export ",
	})
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		_, manifestErr := Parse("m", text, nil)
		_, envErr := parseEnvFile("e", text)
		path := filepath.Join(folder, "project.toml")
		writeErr := os.WriteFile(path, []byte(text), 0o644)
		_, projectErr := LoadProject(folder, nil)
		_, settingsErr := LoadSettings(path)
		_, valuesErr := LoadValues(path, nil)
		for _, err := range []error{manifestErr, envErr, writeErr, projectErr, settingsErr, valuesErr} {
			if err != nil && !fault.Is(err, fault.Invalid) {
				t.Fatal(err)
			}
		}
	})
}
