package services

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A keepsake is what must live exactly as long as an instance's data, which with --keep-data is longer than its release.
// It is kept in a Secret of its own, written before the first volume and deleted after the last.
type keepsake struct {
	Format    int               `json:"format"`
	Catalog   string            `json:"catalog"`
	Passwords map[string]string `json:"passwords"`
	// Settings are those that the data was made with. They are nil before there is any.
	Settings map[string]string `json:"settings"`
	// Claims are regular expressions for the names of the volumes.
	Claims []string `json:"claims,omitempty"`
	// Objects are the others that --keep-data spares.
	Objects []reference `json:"objects,omitempty"`

	exists bool
}

type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (r reference) object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(r.APIVersion)
	object.SetKind(r.Kind)
	object.SetName(r.Name)
	return object
}

const (
	keepsakeLabel = "epinio.io/data-of"
	keepsakeKey   = "data.json"
)

func (i *instance) keepsakeName() string { return "epinio.data." + i.Name }

func (i *instance) readKeepsake(ctx context.Context) (keepsake, error) {
	secret, err := i.Cluster.CoreV1().Secrets(i.Cluster.Namespace).Get(ctx, i.keepsakeName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return i.recoverKeepsake()
	} else if err != nil {
		return keepsake{}, err
	}
	k := keepsake{exists: true}
	if err := json.Unmarshal(secret.Data[keepsakeKey], &k); err != nil {
		return k, fault.Failed.Errorf("the Secret %s, which holds the service's passwords, is damaged: %w", secret.Name, err)
	}
	if k.Format > Format {
		return k, fault.Newer("the Secret "+secret.Name, k.Format, Format)
	}
	return k, nil
}

// recoverKeepsake takes the passwords from the release if someone has deleted the Secret, so that new ones are never made for old data.
func (i *instance) recoverKeepsake() (keepsake, error) {
	if !i.Exists() {
		return keepsake{}, nil
	}
	content, err := helm.Read[chartvalue.Tree](i.Head(), Format)
	k := keepsake{Catalog: i.record().Catalog, Settings: i.record().Settings, Passwords: map[string]string{}}
	for _, path := range i.record().Entry.Generate {
		k.Passwords[path], _, _ = unstructured.NestedString(content.Values, strings.Split(path, ".")...)
	}
	return k, err
}

func (i *instance) writeKeepsake(ctx context.Context, k keepsake) error {
	encoded, err := json.Marshal(k)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: i.keepsakeName(), Labels: map[string]string{keepsakeLabel: i.Subject, names.ManagedByLabel: "epinio"}},
		Type:       "epinio.io/data", Data: map[string][]byte{keepsakeKey: encoded},
	}
	if secrets := i.Cluster.CoreV1().Secrets(i.Cluster.Namespace); k.exists {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	} else {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	return err
}

// admit refuses to start one kind of server on another's data.
func (k keepsake) admit(next Record) error {
	if k.Catalog != "" && k.Catalog != next.Catalog {
		return fault.InUse.Errorf("the name %s belongs to a service of the entry %s, or to its kept data", next.Name, k.Catalog).
			Advise("Choose another name, or destroy that first: kubectl epinio service delete %s", next.Name)
	}
	return nil
}

// adopt generates the passwords that there are not yet.
func (k *keepsake) adopt(next Record) {
	k.Format, k.Catalog, k.Settings = Format, next.Catalog, labels.Merge(next.Settings, nil)
	if k.Passwords == nil {
		k.Passwords = map[string]string{}
	}
	for _, path := range next.Entry.Generate {
		k.Passwords[path] = cmp.Or(k.Passwords[path], rand.Text())
	}
}

// holdsData is true of volumes, of the Secrets that open them, and of custom resources, behind which anything may lie.
func holdsData(object *unstructured.Unstructured) bool {
	return object.GetKind() == "PersistentVolumeClaim" || object.GetKind() == "Secret" || kube.Custom(object)
}

// remember notes where rendered objects keep data. Nothing is ever forgotten, since no update deletes a volume.
func (k *keepsake) remember(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		templates, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates")
		for _, template := range templates {
			if claim, ok := template.(map[string]any); ok && object.GetKind() == "StatefulSet" {
				name, _, _ := unstructured.NestedString(claim, "metadata", "name")
				k.Claims = append(k.Claims, regexp.QuoteMeta(name+"-"+object.GetName())+`-\d+`)
			}
		}
		switch ref := (reference{object.GetAPIVersion(), object.GetKind(), object.GetName()}); {
		case ref.Kind == "PersistentVolumeClaim":
			k.Claims = append(k.Claims, regexp.QuoteMeta(ref.Name))
		case holdsData(object) && !slices.Contains(k.Objects, ref):
			k.Objects = append(k.Objects, ref)
		}
	}
	k.Claims = appspec.Set(k.Claims)
}

// steadyPasswords returns an adjuster for a chart that makes up passwords by itself. What differs between two
// renderings is random, and keeps the value that the cluster has: the one that the data knows.
func (p *plan) steadyPasswords(ctx context.Context) (helm.Adjuster, error) {
	var renderings [2]map[string]map[string]string
	for i := range renderings {
		rendering, err := p.change.Render(p.Cluster, p.Name, p.Cluster.Namespace)
		if err != nil {
			return nil, err
		}
		renderings[i] = secretValues(rendering.Objects)
	}
	steady := map[string]map[string][]byte{}
	for name, values := range renderings[0] {
		live, err := p.Cluster.CoreV1().Secrets(p.Cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			maps.DeleteFunc(live.Data, func(key string, _ []byte) bool { return values[key] == renderings[1][name][key] })
			steady[name] = live.Data
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return func(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		var err error
		for _, object := range objects {
			for key, value := range steady[object.GetName()] {
				if object.GetKind() == "Secret" {
					unstructured.RemoveNestedField(object.Object, "stringData", key)
					err = errors.Join(err, unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString(value), "data", key))
				}
			}
		}
		return objects, err
	}, nil
}

func secretValues(objects []*unstructured.Unstructured) map[string]map[string]string {
	secrets := map[string]map[string]string{}
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			encoded, _, _ := unstructured.NestedStringMap(object.Object, "data")
			plain, _, _ := unstructured.NestedStringMap(object.Object, "stringData")
			secrets[object.GetName()] = labels.Merge(encoded, plain)
		}
	}
	return secrets
}
