package helm

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// Helm does not store subcharts with a release, so each archive in use is kept in a Secret beside it.
const archiveKey = "chart.tgz"

func (s Store) archiveName(digest string) string {
	return fmt.Sprintf("epinio.chart.%s.%.16s", s.Name, digest)
}

func (s Store) keepArchive(ctx context.Context, c *Chart) error {
	if c.archive == nil {
		return nil
	}
	_, err := kube.Ensure(ctx, s.Cluster.CoreV1().Secrets(s.Cluster.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.archiveName(c.Digest()), Labels: map[string]string{names.ChartOfLabel: s.Name},
		},
		Type: "epinio.io/chart", Immutable: new(true), Data: map[string][]byte{archiveKey: c.archive},
	})
	return err
}

// ChartOf returns the whole chart that a revision was deployed with, given the digest in its record.
func (s Store) ChartOf(ctx context.Context, revision Revision, digest string) (*Chart, error) {
	if digest == "" {
		return revision.Chart()
	}
	secret, err := s.Cluster.CoreV1().Secrets(s.Cluster.Namespace).Get(ctx, s.archiveName(digest), metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the chart of %s: %w", s.Subject, err)
	}
	return FromArchive(secret.Data[archiveKey])
}

// PruneArchives deletes the kept archives, apart from those with the given digests.
func (s Store) PruneArchives(ctx context.Context, keep ...string) error {
	fields := ""
	for _, digest := range slices.Compact(slices.Sorted(slices.Values(keep))) {
		fields += ",metadata.name!=" + s.archiveName(digest)
	}
	return s.Cluster.CoreV1().Secrets(s.Cluster.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: names.ChartOfLabel + "=" + s.Name, FieldSelector: "type=epinio.io/chart" + fields})
}
