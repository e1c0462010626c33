package devloop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/devpod"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
)

// A session is all that one Dev has in the cluster. Whatever is lost is made again by the next update.
type session struct {
	Dev
	folder *folder

	// These are as of the owner's creation.
	owner   *devpod.Owner
	app     devpod.App
	access  kube.Access
	network devpod.Network
	base    base

	pod *devpod.Pod
	// running is what the pod's process was last started with. It is nil while that has been told to stop.
	running    *devpod.Commands
	follower   follower
	announcing sync.WaitGroup
	// mustBuild is set until a build has worked. The last one that has failed had these inputs.
	mustBuild           bool
	failed              string
	hasRun, isAnnounced bool
}

// update brings the pod up to date after some paths were touched.
func (s *session) update(ctx context.Context, touched []string) error {
	if err := s.dropWhatIsLost(ctx); err != nil {
		return err
	}
	if s.owner == nil {
		if err := s.open(ctx); err != nil {
			return err
		}
		touched = nil
	}
	err := s.sync(ctx, touched)
	if errors.Is(err, devpod.ErrNotApplied) {
		s.dropPod(ctx)
		s.mustBuild, s.failed = true, ""
		return fault.Explain(err).Advise("The next save builds the source in a new pod.")
	}
	return err
}

// dropWhatIsLost asks the cluster only if the stream to the pod has ended.
func (s *session) dropWhatIsLost(ctx context.Context) error {
	if s.owner == nil || s.pod != nil && s.pod.IsConnected() {
		return nil
	}
	exists, err := s.owner.Exists(ctx)
	switch {
	case err != nil:
		return err
	case !exists:
		s.Report.Notef("The pod has expired or was deleted, so dev starts again.")
		s.close(ctx)
		return nil
	case s.pod == nil:
		return nil
	}
	return s.dropPodIfEnded(ctx)
}

// dropPodIfEnded fails if the pod has ended by itself.
func (s *session) dropPodIfEnded(ctx context.Context) error {
	runs, err := s.pod.Runs(ctx)
	if !runs && (err == nil || errors.Is(err, devpod.ErrEnded)) {
		s.dropPod(ctx)
	}
	return err
}

// open reads the app and the folder, and makes all but the pod.
func (s *session) open(ctx context.Context) error {
	if err := s.readApp(ctx); err != nil {
		return err
	}
	if err := s.folder.read(ctx, s.record().Spec.Staging); err != nil {
		return err
	}
	certificates, err := routes.Certificates(ctx, s.Cluster, s.Report)
	if err != nil {
		return err
	}
	s.network, err = s.app.Network(s.Cluster.Namespace, certificates)
	if err != nil {
		return err
	}
	if err := s.checkRoutes(ctx); err != nil {
		return err
	}
	s.base, err = s.findBase(ctx)
	if err != nil {
		return err
	}
	s.owner, err = devpod.NewOwner(ctx, s.Cluster, s.app, s.Report)
	for i := 0; err == nil && i < len(s.network.Objects); i++ {
		err = s.owner.Create(ctx, s.network.Objects[i])
	}
	if err != nil {
		s.close(ctx)
	}
	return err
}

func (s *session) record() appspec.Record { return s.app.Values.Record.Stable() }

// readApp waits for a change that is under way, which may be the app's deletion.
func (s *session) readApp(ctx context.Context) error {
	name := s.folder.target.Name
	r, err := appstore.Release(s.Cluster, name, s.Report)
	if err != nil {
		return err
	}
	if err := s.Cluster.AwaitTurn(ctx, r.LockRequest("", "dev"), s.Report); err != nil && !kube.Unavailable(err) {
		return err
	}
	stored, survey, err := appstore.LoadForCopy(ctx, r)
	if fault.Is(err, fault.NotFound) || err == nil && !stored.Values.Deployed() {
		return fault.NotFound.Errorf("%s has not been pushed to namespace %q", name, s.Cluster.Namespace).
			Advise("Dev takes the image, the variables and the bindings from the app. First run: kubectl epinio push")
	} else if err != nil {
		return err
	}
	objects, err := stored.History.Head().Objects()
	if err != nil {
		return err
	}
	machine, _ := os.Hostname() // it only tells people apart who share a login
	s.access, s.app = survey.Access, devpod.App{
		DevName: names.DevName(name, survey.User+"@"+machine+":"+s.folder.target.Change.Origin.Path),
		Values:  stored.Values, Objects: objects, Settings: survey.Settings, Policy: survey.Policy,
	}
	if s.app.HasVolumes() {
		s.Report.Notef("The pod of dev has empty folders in place of the app's volumes.")
	}
	needed := append(kube.Permissions("jobs.batch", "get", "create", "patch", "delete"),
		kube.Permissions("pods/exec", "create")...)
	return cmp.Or(s.app.Check(), s.access.Require(ctx, needed))
}

// checkRoutes refuses those that someone else has. An earlier dev's are about to go.
func (s *session) checkRoutes(ctx context.Context) error {
	claims, _, err := routes.Survey(ctx, s.Cluster)
	claims = slices.DeleteFunc(claims, func(claim appspec.RouteClaim) bool {
		return claim.Namespace == s.Cluster.Namespace && slices.ContainsFunc(s.network.Objects,
			func(own *unstructured.Unstructured) bool { return claim.Object == own.GetKind()+" "+own.GetName() })
	})
	if rival, isTaken := appspec.Rival(claims, s.Cluster.Namespace, s.app.DevName, s.network.Routes); isTaken {
		return fault.InUse.Errorf("%v", rival.Refusal()) // without its advice, which is for a push
	}
	return err
}

func (s *session) dropPod(ctx context.Context) {
	s.follower.close()
	if s.pod != nil {
		s.pod.Close(ctx)
	}
	s.pod, s.running, s.follower.shown = nil, nil, time.Time{}
}

func (s *session) close(ctx context.Context) {
	s.dropPod(ctx)
	if s.owner != nil {
		s.owner.Close(ctx)
	}
	s.owner, s.mustBuild, s.isAnnounced = nil, false, false
}

// lost is closed when the stream to a pod that serves has ended.
func (s *session) lost() <-chan struct{} {
	if s.running == nil {
		return nil
	}
	return s.pod.Lost()
}
