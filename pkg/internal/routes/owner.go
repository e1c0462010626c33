package routes

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// mostNamespaces bounds the search through namespaces one by one.
const mostNamespaces = 100

// Survey lists the routes of the whole cluster. Where that is forbidden, everywhere is false, and it lists those of the
// namespaces that the user can name and look into.
func Survey(ctx context.Context, cluster *kube.Cluster) (claims []appspec.RouteClaim, everywhere bool, err error) {
	claims, everywhere, err = Claims(ctx, cluster.In(metav1.NamespaceAll))
	if err != nil || everywhere {
		return claims, everywhere, err
	}
	others := cluster.KnownNamespaces()
	if list, err := cluster.CoreV1().Namespaces().List(ctx, metav1.ListOptions{Limit: mostNamespaces}); err == nil {
		for _, namespace := range list.Items {
			others = append(others, namespace.Name)
		}
	}
	namespaces := appspec.Set([]string{cluster.Namespace}, others[:min(len(others), mostNamespaces)])
	found := make([][]appspec.RouteClaim, len(namespaces))
	var group errgroup.Group
	group.SetLimit(8)
	for i, namespace := range namespaces {
		group.Go(func() (err error) {
			found[i], _, err = Claims(ctx, cluster.In(namespace))
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(append(found, claims)...), false, err
}

func findRival(
	ctx context.Context, cluster *kube.Cluster, app string, wanted []string,
) (appspec.RouteClaim, bool, error) {
	if len(wanted) == 0 {
		return appspec.RouteClaim{}, false, nil
	}
	claims, _, err := Survey(ctx, cluster)
	rival, taken := appspec.Rival(claims, cluster.Namespace, app, wanted)
	return rival, taken, err
}

// CheckFree refuses routes that someone else has.
func CheckFree(ctx context.Context, cluster *kube.Cluster, app string, wanted []string) error {
	rival, taken, err := findRival(ctx, cluster, app, wanted)
	if taken {
		return rival.Refusal()
	}
	return err
}

// rivalPatience is how long the app that comes first by name waits for the other to give a route up.
const rivalPatience = 20 * time.Second

// ConfirmOwner is for after an app has claimed new routes. Of two that do so at once, at least one sees the other, and
// none goes on while it does. So that they do not both give up, the first by name waits a while.
func ConfirmOwner(ctx context.Context, cluster *kube.Cluster, app string, wanted []string) error {
	for giveUp := time.Now().Add(rivalPatience); ; kube.Pause(ctx, time.Second) {
		var rival appspec.RouteClaim
		var taken bool
		err := kube.Retry(ctx, func(ctx context.Context) (err error) {
			rival, taken, err = findRival(ctx, cluster, app, wanted)
			return err
		})
		if !taken {
			return err
		}
		comesFirst := cluster.Namespace+"/"+names.AppRelease(app) < rival.Namespace+"/"+rival.Release
		if !comesFirst || time.Now().After(giveUp) {
			return rival.Refusal()
		}
	}
}
