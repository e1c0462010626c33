package settings

import (
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

const (
	// ConfigMap is the name of the settings, in the platform's namespace and in any other.
	ConfigMap = "epinio-settings"
	// PlatformNamespace holds what applies to the whole cluster.
	PlatformNamespace = "epinio"
)

// fromEnvironment returns the user's own defaults, which give way to whatever Ops have set.
func fromEnvironment() Layer {
	layer := Layer{Source: "the environment", Values: map[string]string{}}
	for key, variable := range map[string]string{"builder": "EPINIO_BUILDER", "imageMirror": "EPINIO_IMAGE_MIRROR"} {
		if value := os.Getenv(variable); value != "" {
			layer.Values[key] = value
		}
	}
	return layer
}

// Load returns the settings in force in the cluster's namespace.
func Load(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (Settings, error) {
	namespaces := []string{PlatformNamespace, cluster.Namespace}
	layers := make([]Layer, len(namespaces))
	var group errgroup.Group
	for i, namespace := range namespaces {
		group.Go(func() error {
			found, err := cluster.CoreV1().ConfigMaps(namespace).Get(ctx, ConfigMap, metav1.GetOptions{})
			if err == nil {
				layers[i] = Layer{"ConfigMap " + namespace + "/" + ConfigMap, found.Data}
			} else if !kube.Unavailable(err) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Settings{}, err
	}
	for _, layer := range layers {
		for _, unknown := range layer.unknown() {
			report.Warnf("%s", unknown)
		}
	}
	return Merge(append([]Layer{fromEnvironment()}, layers...)...)
}

// SetByOps reports whether a setting has a value from a ConfigMap.
func (s Settings) SetByOps(key string) bool {
	return slices.ContainsFunc(s.Entries, func(e Entry) bool { return e.Key == key && e.Value != "" && strings.HasPrefix(e.Source, "ConfigMap") })
}

// Write edits the ConfigMap of the cluster's namespace, and creates it if need be.
func Write(ctx context.Context, cluster *kube.Cluster, edit Edit) error {
	maps := cluster.CoreV1().ConfigMaps(cluster.Namespace)
	if _, err := edit.Apply(nil); err != nil {
		return err
	}
	current, err := kube.Ensure(ctx, maps, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: ConfigMap}})
	if err != nil {
		return err
	}
	if current.Data, err = edit.Apply(current.Data); err != nil {
		return err
	}
	_, err = maps.Update(ctx, current, metav1.UpdateOptions{})
	return err
}
