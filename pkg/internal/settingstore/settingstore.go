// Package settingstore reads and writes the ConfigMaps that hold the settings.
package settingstore

import (
	"context"
	"os"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// fromEnvironment returns the user's own defaults, which give way to whatever Ops have set.
func fromEnvironment() settings.Layer {
	layer := settings.Layer{Source: "the environment", Values: map[string]string{}}
	for key, variable := range map[string]string{"builder": "EPINIO_BUILDER", "imageMirror": "EPINIO_IMAGE_MIRROR"} {
		if value := os.Getenv(variable); value != "" {
			layer.Values[key] = value
		}
	}
	return layer
}

// Load returns the settings in force in the cluster's namespace.
func Load(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (settings.Settings, error) {
	namespaces := []string{settings.PlatformNamespace, cluster.Namespace}
	layers := make([]settings.Layer, len(namespaces))
	var group errgroup.Group
	for i, namespace := range namespaces {
		group.Go(func() error {
			found, err := cluster.CoreV1().ConfigMaps(namespace).Get(ctx, settings.ConfigMap, metav1.GetOptions{})
			if err == nil {
				layers[i] = settings.Layer{
					Source: "ConfigMap " + namespace + "/" + settings.ConfigMap, Values: found.Data, ByOps: true,
				}
			} else if !kube.Unavailable(err) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return settings.Settings{}, err
	}
	for _, layer := range layers {
		for _, unknown := range layer.UnknownKeys() {
			report.Warnf("%s", unknown)
		}
	}
	return settings.Merge(append([]settings.Layer{fromEnvironment()}, layers...)...)
}

// Write edits the ConfigMap of the cluster's namespace, and creates it if need be.
func Write(ctx context.Context, cluster *kube.Cluster, edit settings.Edit) error {
	configMaps := cluster.CoreV1().ConfigMaps(cluster.Namespace)
	if _, err := edit.Apply(nil); err != nil {
		return err
	}
	current, err := kube.Ensure(ctx, configMaps, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: settings.ConfigMap},
	})
	if err != nil {
		return err
	}
	current.Data, err = edit.Apply(current.Data)
	if err != nil {
		return err
	}
	_, err = configMaps.Update(ctx, current, metav1.UpdateOptions{})
	return err
}
