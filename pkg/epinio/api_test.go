package epinio_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

func TestOnlyWhatIsNamedIsRead(t *testing.T) {
	t.Chdir(shop(t, "one", "configuration: {environment: {FROM: the-working-directory}}").Dir)
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, ctx: t.Context(), cluster: memcluster.New()}
		w.Client = w.connect(w.cluster.Client(memcluster.Developer))
		w.fails(2, "no source is given", errorOf(w.Apps().Push(w.ctx, epinio.PushOptions{Name: "shop"})))
		w.ok(w.Apps().Push(w.ctx, epinio.PushOptions{Name: "shop", Path: folder(t, "index.html", "two")}))
		w.equal(w.serving("shop").Variables, "map[PORT:8080]")

		// The shortcut has always taken the working directory, and programs rely on that.
		pushed, err := w.Push(w.ctx, epinio.PushOptions{})
		w.check(err)
		w.equal([]any{pushed.Name, pushed.Changed, w.serving("shop").Variables["FROM"]}, "[shop true the-working-directory]")
	})
}

func TestRelativePathsStartAtDir(t *testing.T) {
	inMemory(t, func(w *world) {
		dir := folder(t, "other.yml", "name: other", "index.html", "one")
		result := w.ok(w.DryRun().Apps().Push(w.ctx, epinio.PushOptions{Dir: dir, Manifest: "other.yml", Path: "."}))
		w.equal([]any{result.Name, result.Effect, result.Changed, result.Preview.Build}, "[other planned true true]")
	})
}

func TestEventsNameTheirApp(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "services: {db: {catalog: valkey}}", "configuration: {release: migrate}")
		w.ok(w.Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{}))
		for _, event := range w.events {
			aboutService := strings.Contains(event.Text, "db is ready")
			if event.Namespace != "team" || event.App != "shop" || aboutService && event.Service != "db" {
				t.Errorf("%+v", event)
			}
		}
		w.said("db is ready")
	})
}

func TestOnlyListsCoverAllNamespaces(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		everywhere := w.connect(w.cluster.Client(memcluster.Admin)).InNamespace(epinio.AllNamespaces)
		apps, err := everywhere.Apps().List(w.ctx)
		w.check(err)
		w.equal(len(apps), "1")
		w.fails(2, "no namespace is given for the app shop", errorOf(everywhere.Apps().Get(w.ctx, "shop")))
	})
}

func TestADryRunClientRefusesWhatItCannotPreview(t *testing.T) {
	inMemory(t, func(w *world) {
		dry := w.DryRun()
		for _, err := range []error{
			dry.Apps().Run(w.ctx, "shop", epinio.RunOptions{Command: []string{"seed"}}),
			dry.Apps().Exec(w.ctx, "shop", epinio.ExecOptions{}),
			dry.Apps().Watch(w.ctx, epinio.PushOptions{}, epinio.WatchOptions{}),
			errorOf(dry.Apps().Export(w.ctx, "shop", epinio.ExportOptions{})),
			dry.AppCharts().Create(w.ctx, epinio.CatalogEntry[epinio.AppChart]{}),
			dry.AppCharts().Update(w.ctx, "standard", nil),
			dry.BuilderImages().Delete(w.ctx, "mine"),
			dry.SetDefaultAppChart(w.ctx, "standard"),
		} {
			w.fails(2, "there is no dry run", err)
		}
	})
}

// Another module cannot import an internal package, so it can name one of its types only through an alias here.
func TestEveryTypeThatCanBeReachedCanBeNamed(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	aliased := map[string]bool{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^(?:type |\t)[A-Z]\S*(?: \w+\])? += (\w+\.\w+)`).
			FindAllSubmatch(text, -1) {
			aliased[string(match[1])] = true
		}
	}

	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(reached reflect.Type) {
		foreign := reached.PkgPath() != "" && !strings.Contains(reached.PkgPath(), "kubectl-epinio")
		if seen[reached] || foreign {
			return
		}
		seen[reached] = true
		name, _, _ := strings.Cut(reached.String(), "[")
		if strings.Contains(reached.PkgPath(), "/internal/") && !aliased[name] {
			t.Errorf("%s has no alias", name)
		}
		for _, next := range typesIn(reached) {
			visit(next)
		}
	}
	for _, function := range []any{
		epinio.New, epinio.RenderApp, epinio.RenderSystem, epinio.Components, epinio.ReadSettingsFile, epinio.ReadLayout,
	} {
		visit(reflect.TypeOf(function))
	}
	if !seen[reflect.TypeFor[epinio.Replica]()] {
		t.Error("the walk has not got far")
	}
}

// typesIn returns those that a program meets through a type's exported fields, elements, arguments and methods.
func typesIn(t reflect.Type) []reflect.Type {
	var found []reflect.Type
	for method := range t.Methods() {
		found = append(found, method.Type)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		found = append(found, t.Elem())
	case reflect.Func:
		found = slices.AppendSeq(slices.AppendSeq(found, t.Ins()), t.Outs())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				found = append(found, field.Type)
			}
		}
	}
	return found
}
