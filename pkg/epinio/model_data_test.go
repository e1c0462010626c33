package epinio_test

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// These are the model test's invariants on a service's data.

func (t transition) theDataIsOldOrNew() error {
	if t.before.backups != nil && t.after.backups == nil {
		return errors.New("the backups are gone")
	}
	if t.before.data == "" || t.after.database == nil {
		return nil
	}
	restoring := t.name == "service restore, of "+restoredData
	switch {
	case restoring && t.err == nil && t.after.data != restoredData:
		return fmt.Errorf("the restore has left %q", t.after.data)
	case t.after.data == t.before.data:
	case !restoring || t.after.data != restoredData:
		return fmt.Errorf("the data has become %q", t.after.data)
	case t.after.backups == nil:
		return errors.New("the data was replaced with no backup")
	case t.err != nil && strings.Contains(fmt.Sprint(epinio.Explain(t.err)), "The data is as it was"):
		return errors.New("the data was replaced, and is said not to be")
	}
	if t.is("service clone") && t.err == nil {
		copied := memcluster.Get[*corev1.PersistentVolumeClaim](t.after.cluster, "production", "data-svc-copy-0")
		if data, _ := t.after.cluster.Data(copied); data != t.before.data {
			return fmt.Errorf("the copy has %q", data)
		}
	}
	return nil
}

func (t transition) noPasswordIsLost() error {
	password := t.after.password
	if password == "" {
		return nil
	}
	secret := func(name, key string) string {
		if found := memcluster.Get[*corev1.Secret](t.after.cluster, memcluster.Namespace, name); found != nil {
			return string(found.Data[key])
		}
		return ""
	}
	if !strings.Contains(secret("epinio.data.svc-db", "data.json"), password) {
		return errors.New("the server's password is not stored")
	}
	if epinio.ExitCode(t.err) != 0 || !t.is("service rotate", "service update") {
		return nil
	}
	if secret("svc-db", "password") != password {
		return errors.New("the server and its Secret have different passwords")
	}
	if step.Contains(t.result.Steps, step.TryRotation) && password == t.before.password {
		return errors.New("the password has not changed")
	}
	for _, instance := range t.after.serving {
		if has := instance.Variables["DB_PASSWORD"]; has != "" && has != password && t.is("service rotate") {
			return errors.New("the app is locked out")
		}
	}
	return nil
}
