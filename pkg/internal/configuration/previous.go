package configuration

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// Previous are a configuration's values before its last update. They are kept in a Secret that goes with it, so that an
// update can be undone even if its client was killed.
type Previous struct {
	Data Data
	// Exists is false if there has been no update that stayed.
	Exists bool
	// Unfinished is true until the apps that are bound have been seen to run with the values that followed.
	Unfinished bool
}

const unfinishedLabel = "epinio.io/update-unfinished"

func previousName(name string) string { return "epinio.previous." + name }

// ReadPrevious returns those of one configuration.
func ReadPrevious(ctx context.Context, cluster *kube.Cluster, name string) (Previous, error) {
	secret, err := cluster.CoreV1().Secrets(cluster.Namespace).Get(ctx, previousName(name), metav1.GetOptions{})
	if err != nil {
		return Previous{}, kube.IgnoreNotFound(err)
	}
	return Previous{Data: secret.Data, Exists: true, Unfinished: secret.Labels[unfinishedLabel] == "true"}, nil
}

// SavePrevious stores them, or removes them if they do not exist.
func (c Configuration) SavePrevious(ctx context.Context, cluster *kube.Cluster, previous Previous) error {
	secrets := cluster.CoreV1().Secrets(cluster.Namespace)
	if !previous.Exists {
		return kube.IgnoreNotFound(secrets.Delete(ctx, previousName(c.Name), metav1.DeleteOptions{}))
	}
	return kube.Put(ctx, secrets, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: previousName(c.Name),
			Labels: map[string]string{
				names.ManagedByLabel: "epinio", unfinishedLabel: strconv.FormatBool(previous.Unfinished),
			},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: c.Name, UID: c.UID}},
		},
		Type: "epinio.io/previous", Data: previous.Data,
	})
}

// ChangedKeys lists the keys in which two sets of values differ.
func ChangedKeys(a, b Data) []string {
	all := appspec.Set(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	return slices.DeleteFunc(all, func(key string) bool {
		one, inOne := a[key]
		other, inOther := b[key]
		return inOne == inOther && bytes.Equal(one, other)
	})
}

// LockRequest is for the Lease that lets one update of a configuration run at a time.
func LockRequest(name, user string) kube.LockRequest {
	return kube.LockRequest{
		Lease: names.Lease("configuration." + name), Labels: map[string]string{names.ManagedByLabel: "epinio"},
		Subject: "configuration " + name, Holder: user,
	}
}
