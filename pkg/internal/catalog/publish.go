package catalog

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// Delete removes an entry from the cluster's namespace. What was made from it keeps working.
func (k Kind[S]) Delete(ctx context.Context, cluster *kube.Cluster, name string) error {
	if err := names.Check(k.noun, name); err != nil {
		return err
	}
	err := k.client(cluster, cluster.Namespace).Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return fault.NotFound.Errorf("there is no %s %q in namespace %q", k.noun, name, cluster.Namespace).
			Advise("See where each is kept: kubectl epinio %s -o wide", k.command)
	}
	return err
}

// A Trial finds out whether a valid entry would work.
type Trial[S catalogspec.Spec] func(context.Context, catalogspec.Entry[S]) error

// Create publishes an entry in the cluster's namespace. The trial may be nil.
func (k Kind[S]) Create(ctx context.Context, cluster *kube.Cluster, entry catalogspec.Entry[S], try Trial[S]) error {
	object, err := k.encode(entry)
	if err == nil && try != nil {
		err = try(ctx, entry)
	}
	if err != nil {
		return err
	}
	return k.create(ctx, cluster, object)
}

func (k Kind[S]) create(ctx context.Context, cluster *kube.Cluster, object *unstructured.Unstructured) error {
	strict := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	_, err := k.client(cluster, cluster.Namespace).Create(ctx, object, strict)
	switch {
	case apierrors.IsAlreadyExists(err):
		return fault.InUse.Errorf("the %s %s already exists", k.noun, object.GetName()).
			Advise("Change it with the update command.")
	case apierrors.IsNotFound(err):
		return fault.NotFound.Errorf("there is no catalog to publish in, in namespace %q", cluster.Namespace).
			Advise("Install it: kubectl epinio platform install")
	}
	return err
}

func (k Kind[S]) encode(entry catalogspec.Entry[S]) (*unstructured.Unstructured, error) {
	var problems fault.Problems
	problems.Add(names.Check(k.noun, entry.Name))
	problems.Add(entry.Spec.Check())
	if err := problems.Err(); err != nil {
		return nil, err
	}
	entry.APIVersion, entry.Kind = GroupVersion.String(), k.Name
	encoded, err := json.Marshal(entry)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(encoded)
}

// Update edits an entry of the cluster's namespace. One that applies there from further up is copied first.
func (k Kind[S]) Update(
	ctx context.Context, cluster *kube.Cluster, name string, edit func(*catalogspec.Entry[S]) error, try Trial[S],
) error {
	entry, err := k.Get(ctx, cluster, name)
	if err != nil {
		return err
	}
	keptIn := entry.Namespace
	specBefore, err := json.Marshal(entry.Spec)
	if err != nil {
		return err
	}
	if err := edit(&entry); err != nil {
		return err
	}
	if keptIn != cluster.Namespace {
		entry.ObjectMeta = metav1.ObjectMeta{Name: name, Annotations: entry.Annotations}
	}
	object, err := k.encode(entry)
	if err == nil && try != nil {
		err = try(ctx, entry)
	}
	if err != nil {
		return err
	}
	if keptIn != "" { // a built-in entry has no field that we do not know
		stored, err := k.client(cluster, keptIn).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		object.Object["spec"], err = carryOver(specBefore, entry.Spec, stored)
		if err != nil {
			return err
		}
	}

	if keptIn != cluster.Namespace {
		return k.create(ctx, cluster, object)
	}
	options := metav1.UpdateOptions{FieldManager: "epinio-catalog", FieldValidation: metav1.FieldValidationStrict}
	_, err = k.client(cluster, cluster.Namespace).Update(ctx, object, options)
	return err
}

// carryOver makes an edit to the spec as it is stored. Writing the edited struct instead would drop the fields
// that only a newer plugin, or upstream Epinio, knows.
func carryOver(before []byte, after catalogspec.Spec, stored *unstructured.Unstructured) (map[string]any, error) {
	afterJSON, afterErr := json.Marshal(after)
	storedSpec, _, _ := unstructured.NestedMap(stored.Object, "spec")
	storedJSON, storedErr := json.Marshal(storedSpec)
	if err := errors.Join(afterErr, storedErr); err != nil {
		return nil, err
	}
	if storedSpec == nil {
		storedJSON = before
	}
	edit, err := jsonpatch.CreateMergePatch(before, afterJSON)
	if err != nil {
		return nil, err
	}
	edited, err := jsonpatch.MergePatch(storedJSON, edit)
	if err != nil {
		return nil, err
	}
	var spec map[string]any
	err = kubejson.Unmarshal(edited, &spec)
	return spec, err
}
