package epinio_test

import (
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

func (w *world) bindMail() {
	w.ok(w.Configurations().Create(w.ctx, "mail", map[string][]byte{"HOST": []byte("one")}))
	w.ok(w.Apps().Bind(w.ctx, "shop", epinio.Bindings{Configurations: []string{"mail"}}))
}

func (w *world) updateMail(key, value string, noRestart bool) error {
	options := epinio.UpdateConfigurationOptions{Set: map[string][]byte{key: []byte(value)}}
	options.NoRestart = noRestart
	return errorOf(w.Configurations().Update(w.ctx, "mail", options))
}

func (w *world) rollBack() error {
	return errorOf(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{}))
}

func TestAFailedUpdateLeavesAConfigurationsEarlierValues(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.bindMail()
		w.check(w.updateMail("HOST", "two", false))
		w.fails(7, "its old values again", w.updateMail(memcluster.CrashVariable, "yes", false))
		w.ok(w.Configurations().Rollback(w.ctx, "mail", epinio.UpdateOptions{}))
		w.equal(w.serving("shop").Variables["HOST"], "one")
	})
}

func TestBadValuesThatWereOnlySavedAreNamedAndCanBeUndone(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.bindMail()
		w.check(w.updateMail(memcluster.CrashVariable, "yes", true))
		w.check(w.updateMail("HOST", "two", true))
		w.fails(7, "kubectl epinio configuration rollback mail", errorOf(w.Apps().Restart(w.ctx, "shop")))
		w.said("It also gets what has changed in its bindings")
		w.ok(w.Configurations().Rollback(w.ctx, "mail", epinio.UpdateOptions{}))
		w.ok(w.Apps().Restart(w.ctx, "shop"))
		w.equal(w.serving("shop").Variables["HOST"], "one")
	})
}

func TestAStopLeavesTheReleaseCommandToTheNextStart(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "configuration: {release: migrate}")
		w.fails(7, "release command", errorOf(w.Apps().Push(w.ctx, shop(t, "two", "configuration: {release: 'false'}"))))
		saveOnly := epinio.UpdateOptions{NoRestart: true}
		w.ok(w.Apps().Restage(w.ctx, "shop", epinio.RestageOptions{UpdateOptions: saveOnly, LatestSource: true}))

		w.took(w.ok(w.Apps().Stop(w.ctx, "shop")), "deploy")
		w.took(w.ok(w.Apps().Stop(w.ctx, "shop")), "")
		w.took(w.ok(w.Apps().Start(w.ctx, "shop")), "run-release-command deploy")
		w.took(w.ok(w.Apps().Restart(w.ctx, "shop")), "deploy")
	})
}

func TestARollbackToABindingThatIsGoneNamesTheVersionBefore(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.push("two")
		w.bindMail()
		w.ok(w.Configurations().Delete(w.ctx, "mail", epinio.DeleteConfigurationOptions{Unbind: true}))
		w.fails(2, "kubectl epinio app rollback shop 2", w.rollBack())
	})
}

func TestARollbackSkipsAScaleToZeroThoughThereAreWorkers(t *testing.T) {
	inMemory(t, func(w *world) {
		const worker = "configuration: {processes: {worker: {}}}"
		image := w.push("one", worker).Image
		w.push("two", worker)
		w.ok(w.Apps().Scale(w.ctx, "shop", epinio.Web, 0))
		w.ok(w.Apps().Scale(w.ctx, "shop", epinio.Web, 1))
		w.check(w.rollBack())
		w.equal(w.serving("shop").Image, image)
	})
}

func TestAnImportDoesNotStopAnAppThatRuns(t *testing.T) {
	inMemory(t, func(w *world) {
		options := shop(t, "one")
		options.Name = "a" // too short for the name of an image
		image := w.ok(w.Apps().Push(w.ctx, options)).Image
		w.ok(w.Apps().Stop(w.ctx, "a"))
		exported := t.TempDir()
		w.check(errorOf(w.Apps().Export(w.ctx, "a", epinio.ExportOptions{Folder: exported})))
		w.ok(w.Apps().Start(w.ctx, "a"))
		w.ok(w.Apps().Import(w.ctx, exported, "a", epinio.AppOptions{}))
		w.equal(w.serving("a").Image, image)
	})
}
