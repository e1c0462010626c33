package epinio_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// The previews' names are in no other name, so that the test can tell by an object's name whose it is.
var modelPreviews = []string{"pz1", "pz2"}

// TestModelOfPreviews runs random commands on a system and on two previews of it, and cuts many of them short.
func TestModelOfPreviews(t *testing.T) {
	t.Parallel()
	commands, finish := previewCommands(t)
	for part := range modelParts {
		t.Run(fmt.Sprint("part ", part), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				random := rand.New(rand.NewPCG(*seed, uint64(part)))
				owned := 0
				for range max(*sequences/modelParts/10, 1) {
					owned += runPreviewSequence(t, random, commands, finish)
				}
				if owned == 0 {
					t.Error("no sequence gave anything an owner")
				}
			})
		})
	}
}

// previewCommands have the name of their preview in their own, if they are about one. Finish is a push that must work.
func previewCommands(t *testing.T) (all []command, finish func(preview string) command) {
	const more = `
configuration: {configurations: [mail], volumes: {files: {path: /data}}}
environments: {preview: {shared: {services: [search], configurations: [mail]}, seed: {app: api, command: fill}}}`
	manifest := strings.Replace(threeApps, "services: [db]", "services: [db, search]", 1) +
		"  search: {catalog: valkey}" + more
	first, second := system(t, manifest), system(t, manifest)
	save(t, second.Push.Dir, "api/index.html", "edited")
	pushing := func(name string, options epinio.SystemOptions) command {
		return command{name, 1, func(ctx ctx, c client) (result, error) {
			return result{}, errorOf(c.WithProbation(0).Systems().Push(ctx, options))
		}}
	}
	all = []command{pushing("push", first), pushing("push an edit", second)}
	for _, p := range modelPreviews {
		api, db, name := "api-"+p, "db-"+p, epinio.PreviewName{Name: p}
		all = append(all,
			pushing("push to "+p, asPreview(first, p, 0)), pushing("push an edit to "+p, asPreview(second, p, time.Hour)),
			pushing("push briefly to "+p, asPreview(first, p, time.Second)),
			command{"app env set in " + p, 1, func(ctx ctx, c client) (result, error) {
				return c.Apps().SetVariables(ctx, api, map[string]string{"A": time.Now().String()}, epinio.UpdateOptions{})
			}},
			command{"app run in " + p, 1, func(ctx ctx, c client) (result, error) {
				streams := epinio.Streams{Stdout: io.Discard}
				return result{}, c.Apps().Run(ctx, api, epinio.RunOptions{Command: []string{"x"}, Streams: streams})
			}},
			command{"app delete in " + p, 1, func(ctx ctx, c client) (result, error) {
				return c.Apps().Delete(ctx, api, epinio.DeleteAppOptions{})
			}},
			command{"service update in " + p, 1, func(ctx ctx, c client) (result, error) {
				edit := epinio.UpdateServiceOptions{Set: map[string]string{"memory": "300Mi", "size": "20Gi"}, Wait: true}
				return c.Services().Update(ctx, db, edit)
			}},
			command{"service backup in " + p, 1, func(ctx ctx, c client) (result, error) {
				return c.Services().Backups(db).Take(ctx)
			}},
			command{"service rotate in " + p, 1, func(ctx ctx, c client) (result, error) {
				return c.Services().Rotate(ctx, db)
			}},
			command{"preview extend " + p, 1, func(ctx ctx, c client) (result, error) {
				return result{}, errorOf(c.Previews().Extend(ctx, name, 2*time.Hour))
			}},
			command{"preview delete " + p, 1, func(ctx ctx, c client) (result, error) {
				return result{}, c.Previews().Delete(ctx, name, nil)
			}},
		)
	}
	return all, func(preview string) command {
		return pushing("push again to "+preview, asPreview(second, preview, 0))
	}
}

// runPreviewSequence returns how many objects were given an owner.
func runPreviewSequence(t *testing.T, random *rand.Rand, commands []command, finish func(string) command) (owned int) {
	cluster := memcluster.New()
	if random.IntN(2) == 0 {
		setSetting(cluster, "registry", "")
	}
	var story []string
	check := func(err error) {
		if err != nil {
			t.Fatalf("with -seed=%d:\n  %s\n%v", *seed, strings.Join(story, "\n  "), err)
		}
	}
	do := func(c command, fails *failure) outcome {
		before := othersThan(cluster, c)
		o := attempt(cluster, c, false, fails, random.IntN(1+random.IntN(80)))
		story = append(story, fmt.Sprintf("%s%s: exit code %d", c.name, o.struck, epinio.ExitCode(o.err)))
		for _, w := range o.writes {
			if w.Object != nil && kubeobj.PreviewOf(w.Object) != nil {
				owned++
				check(checkOwner(w.Object))
			}
		}
		check(checkUntouched(before, othersThan(cluster, c)))
		return o
	}
	check(do(command{"configuration create", 1, func(ctx ctx, c client) (result, error) {
		return c.Configurations().Create(ctx, "mail", map[string][]byte{"host": []byte("a")})
	}}, nil).err)

	for range 12 {
		var fails *failure
		if random.IntN(2) == 0 {
			fails = &failures[random.IntN(len(failures))]
		}
		next := commands[random.IntN(len(commands))]
		if random.IntN(3) == 0 { // most of the others need a push before them
			next = commands[2+random.IntN(2)]
		}
		do(next, fails)
	}
	if random.IntN(2) == 0 {
		check(do(finish([]string{"", modelPreviews[0]}[random.IntN(2)]), nil).err)
	}

	story = append(story, "four days pass")
	before := othersThan(cluster, command{name: strings.Join(modelPreviews, " ")})
	time.Sleep(96 * time.Hour)
	for _, object := range cluster.Everything(memcluster.Namespace) {
		if previewIn(object.GetName()) != "" {
			check(fmt.Errorf("%T %s is left", object, object.GetName()))
		}
	}
	check(checkUntouched(before, othersThan(cluster, command{})))
	return owned
}

func previewIn(text string) string {
	for _, preview := range modelPreviews {
		if strings.Contains(text, preview) {
			return preview
		}
	}
	return ""
}

func checkOwner(object memcluster.Object) error {
	if owner := kubeobj.PreviewOf(object); previewIn(owner.Name) != previewIn(object.GetName()) {
		return fmt.Errorf("%T %s belongs to %s", object, object.GetName(), owner.Name)
	}
	return nil
}

// othersThan has the version of each object that a command on a preview must leave as it is. The built-in registry is
// everyone's, and may be started by anyone.
func othersThan(cluster *memcluster.Cluster, c command) map[string]string {
	versions := map[string]string{}
	for _, object := range cluster.Everything(memcluster.Namespace) {
		name, kind := object.GetName(), object.GetObjectKind().GroupVersionKind().Kind
		lasting := slices.Contains([]string{"Secret", "Service", "PersistentVolumeClaim", "Ingress"}, kind)
		if lasting && previewIn(name) == "" && name != "epinio-registry" {
			versions[kind+" "+name] = object.GetResourceVersion()
		}
	}
	if c.name != "" && previewIn(c.name) == "" {
		return nil
	}
	return versions
}

func checkUntouched(before, after map[string]string) error {
	if !maps.Equal(before, after) {
		return fmt.Errorf("what is no preview's was\n%v\nand is now\n%v", before, after)
	}
	return nil
}
