package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

func (b *bundle) path(parts ...string) string {
	return filepath.Join(append([]string{b.Folder}, parts...)...)
}

// write takes care that an export which is cut short is either the earlier one, whole, or marked as unfinished.
func (b *bundle) write(report progress.Reporter) error {
	step := report.Beginf("Writing %s", b.Folder)
	if !exists(b.path(recordFile)) && !exists(b.path(unfinishedFile)) && b.hasOthersFiles() {
		return fault.InUse.Errorf("%s has files that an export would overwrite, and is no export itself", b.Folder).
			Advise("Choose an empty folder.")
	}
	stale, err := b.earlierFiles()
	if err != nil {
		return err
	}
	// The image takes nearly all the time, so it is fetched before anything is replaced.
	partial := b.path(imageFile + ".partial")
	defer os.Remove(partial)
	if err := b.writeImage(partial, report); err != nil {
		return err
	}
	if err := writeFile(b.path(unfinishedFile), []byte("This export was cut short. Export the app again.\n")); err != nil {
		return err
	}
	for _, file := range stale { // an earlier export's secrets must not outlive one that has none
		err = errors.Join(err, os.RemoveAll(file))
	}
	if err := errors.Join(err, b.writeDescription(), os.Rename(partial, b.path(imageFile))); err != nil {
		return err
	}
	if err := os.Remove(b.path(unfinishedFile)); err != nil {
		return err
	}
	step.Endf("Wrote %s", b.Folder)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// writeDescription writes every file but the image.
func (b *bundle) writeDescription() error {
	err := errors.Join(
		b.writeRecord(),
		writeRelease(b.Folder, chartFile, b.Chart, b.Running),
		writeFile(b.path(noteFile), []byte(b.note())))
	if err != nil {
		return err
	}
	for _, service := range b.services {
		folder := b.path("services", service.Record.Name)
		if err := writeRelease(folder, serviceChartFile, service.Chart, service.Values); err != nil {
			return err
		}
	}
	if len(b.secrets) > 0 {
		text, err := kubeobj.YAML(b.secrets...)
		if err := errors.Join(err, writeFile(b.path(secretsFile), []byte(secretsMark+text))); err != nil {
			return err
		}
	}
	return b.writeFormat()
}

func (b *bundle) hasOthersFiles() bool {
	entries, _ := os.ReadDir(b.Folder)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return slices.Contains([]string{valuesFile, noteFile, secretsFile, "services"}, e.Name())
	})
}

const secretsMark = "# Exported by kubectl epinio. The next export rewrites or removes it.\n"

// earlierFiles lists the optional files of the last export, and none that someone has added.
func (b *bundle) earlierFiles() ([]string, error) {
	var stale []string
	if text, err := os.ReadFile(b.path(secretsFile)); bytes.HasPrefix(text, []byte(secretsMark)) {
		stale = append(stale, b.path(secretsFile))
	} else if err == nil && len(b.secrets) > 0 {
		return nil, fault.InUse.Errorf("%s was not written by an export, so it is not overwritten", b.path(secretsFile)).
			Advise("Move it away.")
	}
	folders, _ := os.ReadDir(b.path("services"))
	for _, folder := range folders {
		if _, err := os.Stat(b.path("services", folder.Name(), serviceChartFile)); err == nil {
			stale = append(stale, b.path("services", folder.Name(), serviceChartFile),
				b.path("services", folder.Name(), valuesFile))
		}
	}
	return stale, nil
}

func writeRelease(folder, archiveName string, chart *helm.Chart, values any) error {
	archive, archiveErr := chart.Archive()
	text, valuesErr := yamltext.Marshal(values)
	if err := errors.Join(archiveErr, valuesErr); err != nil {
		return err
	}
	return errors.Join(writeFile(filepath.Join(folder, archiveName), archive),
		writeFile(filepath.Join(folder, valuesFile), text))
}

// writeRecord saves what "app import" needs besides the rest. No other tool does.
func (b *bundle) writeRecord() error {
	record := b.Record
	record.Salt = ""
	record.User = ""
	record.Action = ""
	record.Message = ""
	record.DefaultRoute = ""
	record.IngressClass = ""
	record.Spec.Origin = appspec.Origin{}
	record.Spec.Staging = appspec.Staging{}
	record.Spec.Project = appspec.Project{}
	record.Spec.Dockerfile = ""
	record.Spec.Ignore = nil
	record.Image.Source, record.Image.Inputs = "", ""
	record.Spec.Environment = map[string]string{}
	for _, variable := range b.Running.Epinio.Env {
		record.Spec.Environment[variable.Name] = variable.Value
	}
	text, err := json.MarshalIndent(record, "", "  ")
	return errors.Join(err, writeFile(b.path(recordFile), append(text, '\n')))
}

func (b *bundle) writeFormat() (err error) {
	var objects []*unstructured.Unstructured
	switch b.Format {
	case Manifests:
		objects, err = b.manifests()
	case Flux:
		objects, err = b.flux()
	}
	if err != nil {
		return err
	}
	// Rendering nothing into the other formats' folders removes what an earlier export left there.
	for _, format := range []string{Manifests, Flux} {
		var wanted []*unstructured.Unstructured
		if format == b.Format {
			wanted = slices.Concat(objects, b.secrets)
		}
		_, writeErr := WriteObjects(b.path(format), b.Record.Name, wanted)
		err = errors.Join(err, writeErr)
	}
	return err
}

func (b *bundle) manifests() ([]*unstructured.Unstructured, error) {
	all, err := b.Objects()
	for _, service := range b.services {
		objects, serviceErr := b.serviceObjects(service)
		all, err = append(all, objects...), errors.Join(err, serviceErr)
	}
	return all, err
}

// writeImage streams layer after layer, so the image is never in memory.
func (b *bundle) writeImage(path string, report progress.Reporter) error {
	repository := names.Simplify(b.Record.Name)
	if len(repository) < 2 { // which the library refuses
		repository = "app-" + repository
	}
	tag, err := name.NewTag(repository + ":" + cmp.Or(b.Record.Image.StageID, "latest"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.Folder, 0o700); err != nil {
		return err
	}
	updates := make(chan v1.Update)
	defer close(updates)
	go func() {
		for update := range updates {
			report.Send(progress.Event{Kind: progress.Transfer, Done: min(update.Complete, update.Total), Total: update.Total})
		}
	}()
	if err := tarball.WriteToFile(path, tag, b.image, tarball.WithProgress(updates)); err != nil {
		return fmt.Errorf("saving the image: %w", err)
	}
	return nil
}
