package services

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
)

// dataKey is the key of the Secret that holds a service's data record.
const dataKey = "data.json"

func dataSecretName(release string) string { return "epinio.data." + release }

func (i instance) readDataRecord(ctx context.Context) (serviceplan.DataRecord, error) {
	secrets := i.cluster().CoreV1().Secrets(i.cluster().Namespace)
	secret, err := secrets.Get(ctx, dataSecretName(i.releaseName()), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return i.recoverDataRecord()
	} else if err != nil {
		return serviceplan.DataRecord{}, err
	}
	data := serviceplan.DataRecord{Stored: true}
	if err := json.Unmarshal(secret.Data[dataKey], &data); err != nil {
		return data, fault.Failed.
			Errorf("the Secret %s, which holds the service's passwords, is damaged: %w", secret.Name, err)
	}
	return data, data.CheckChangeable("the Secret "+secret.Name, serviceplan.DataFeatures.Names())
}

// recoverDataRecord takes the passwords from the release if someone has deleted the Secret,
// so that new ones are never made for old data.
func (i instance) recoverDataRecord() (serviceplan.DataRecord, error) {
	if !i.history.Exists() {
		return serviceplan.DataRecord{}, nil
	}
	content, err := helm.Read[chartvalue.Tree](i.history.Own())
	record := i.record()
	data := serviceplan.DataRecord{Catalog: record.Catalog, Settings: record.Settings, Passwords: map[string]string{}}
	if slices.Contains(record.Features, "version") {
		data.Version = record.ChosenVersion()
	}
	for _, path := range record.Entry.Generate {
		data.Passwords[path], _, _ = unstructured.NestedString(content.Values, strings.Split(path, ".")...)
	}
	return data, err
}

func writeDataRecord(ctx context.Context, w *release.Writer, data serviceplan.DataRecord) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:   dataSecretName(w.Store.Name),
			Labels: map[string]string{names.DataOfLabel: w.Store.Subject, names.ManagedByLabel: "epinio"},
		},
		Type: "epinio.io/data", Data: map[string][]byte{dataKey: encoded},
	}
	secrets := w.Cluster().CoreV1().Secrets(w.Cluster().Namespace)
	if data.Stored {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	} else {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	return err
}
