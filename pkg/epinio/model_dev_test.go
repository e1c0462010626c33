package epinio_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/devpod"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

var devName = names.DevName("shop", "a colleague")

// killedDev makes the objects that dev makes, and leaves them. The command itself waits for the file system's events,
// which would stop the clock of the cluster in memory.
func killedDev(cluster *memcluster.Cluster) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	process := cluster.Client(memcluster.Developer)
	connection := sure(kube.Connect(process, nil))
	stored, survey, err := appstore.LoadForCopy(ctx, sure(appstore.Release(connection, "shop", nil)))
	image := stored.Values.Record.Stable().Image
	if err != nil || !stored.Values.Deployed() || image.Builder.Reference == "" {
		return
	}
	app := devpod.App{
		DevName: devName, Values: stored.Values, Objects: sure(stored.History.Head().Objects()),
		Settings: survey.Settings, Policy: survey.Policy,
	}
	if app.Check() != nil {
		return
	}
	owner := sure(devpod.NewOwner(ctx, connection, app, nil))
	defer owner.Close(ctx) // which can only end its goroutine by then
	defer process.Kill()
	for _, object := range sure(app.Network(memcluster.Namespace, nil)).Objects {
		if err := owner.Create(ctx, object); err != nil {
			panic(err)
		}
	}
	// An earlier accident may have taken what the pod needs.
	_, _ = devpod.Start(ctx, owner, app, devpod.Image{Image: image, Port: 8080}, nil, nil)
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s snapshot) hasDev() bool { return len(s.cluster.Serving(memcluster.Namespace, devName)) > 0 }

func (t transition) devStaysApart() error {
	cluster := t.after.cluster
	for _, slice := range memcluster.List[*discoveryv1.EndpointSlice](cluster, memcluster.Namespace) {
		for _, endpoint := range slice.Endpoints {
			pod := memcluster.Get[*corev1.Pod](cluster, memcluster.Namespace, endpoint.TargetRef.Name)
			if isDevs := pod.Labels[names.DevLabel] != ""; isDevs != (slice.Name == devName) {
				return fmt.Errorf("the Service %s leads to %s", slice.Name, pod.Name)
			}
		}
	}
	for _, object := range cluster.Everything(memcluster.Namespace) {
		if age := time.Since(object.GetCreationTimestamp().Time); strings.HasPrefix(object.GetName(), devName) &&
			age > 2*time.Minute {
			return fmt.Errorf("the %T %s of a killed dev is still there after %v", object, object.GetName(), age)
		}
	}
	return nil
}
