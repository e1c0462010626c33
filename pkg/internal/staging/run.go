package staging

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// A Run is a Job that has been started.
type Run struct {
	Build
	id, token string
	job       *jobs.Job
	cluster   *kube.Cluster
	report    progress.Reporter

	emptyVolume bool // the volume is known to hold no source, so all of it will be sent
	pod         string
	steps       dockerfile.Follower
	config      v1.Config
	hasLog      bool
	injected    bool // with a sidecar, which may never end
	ended       bool // by itself, so that its log is worth keeping
}

// Finish uploads the input and waits for the image. The Job may go on for a while to save its cache.
func (r *Run) Finish(ctx context.Context, input Input) (_ appspec.Image, err error) {
	defer func() { r.cleanUp(ctx, err) }()
	r.steps.File = input.Dockerfile
	u := upload{Run: r, Input: input, packer: newPacker(ctx, input.Tree, input.Platform)}
	defer func() { u.packer.close() }()
	if r.emptyVolume && input.Tree != nil {
		go u.packer.whole() //nolint:errcheck // the upload asks for the result
	}
	if err := r.awaitPod(ctx, stagingjob.BuildContainer); err != nil {
		return appspec.Image{}, err
	}
	if err := u.run(ctx); err != nil {
		return appspec.Image{}, err
	}
	step := r.report.Beginf("Building with %s", r.Builder.Name)
	built, err := r.follow(ctx)
	if err != nil {
		return appspec.Image{}, err
	}
	step.Endf("Built the image")
	built.Source = u.digest
	return built, nil
}

// awaitPod returns when the container that is needed first runs. The others may still be starting.
func (r *Run) awaitPod(ctx context.Context, first string) error {
	step := r.report.Beginf("Starting the build pod")
	pod, err := r.job.AwaitExec(ctx, first)
	if err != nil {
		return err
	}
	r.pod, r.hasLog = pod.Name, r.job.Started(pod)
	r.injected = len(pod.Spec.Containers) > len(r.job.Spec.Template.Spec.Containers)
	if r.Target.Builtin {
		waiting, stop := context.WithCancel(ctx)
		defer stop()
		go r.keepAlive(waiting, r.cluster)
		if err := registry.AwaitCollection(ctx, r.cluster, r.report); err != nil {
			return err
		}
	}
	step.Endf("Started the build pod")
	return nil
}

// awaitLog waits for the pod's status, which the upload did not need.
func (r *Run) awaitLog(ctx context.Context) error {
	defer r.job.StopWatching()
	if r.hasLog {
		return nil
	}
	_, err := r.job.Await(ctx, r.job.Started)
	r.hasLog = err == nil
	return err
}

// hasEnded reports whether the Job has stopped waiting for its source. Its log tells sooner than its status.
func (r *Run) hasEnded(ctx context.Context) bool {
	if r.awaitLog(ctx) != nil || r.verdictInLog(ctx) {
		return true
	}
	pod, err := r.cluster.CoreV1().Pods(r.cluster.Namespace).Get(ctx, r.pod, metav1.GetOptions{})
	return kube.Unavailable(err) || err == nil && !takesSource(pod)
}

func takesSource(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && podstatus.Busy(pod, stagingjob.BuildContainer)
}

func (r *Run) verdictInLog(ctx context.Context) bool {
	for _, line := range r.cluster.LastLines(ctx, r.publisher(), false) {
		if outcome, _, found := stagingjob.ParseOutcome(line); found && outcome.Token == r.token {
			return true
		}
	}
	return false
}

func (r *Run) builder() kube.Container {
	return kube.Container{Pod: r.pod, Name: stagingjob.BuildContainer}
}

func (r *Run) publisher() kube.Container {
	return kube.Container{Pod: r.pod, Name: stagingjob.PublishContainer}
}

// follow shows the log until it tells the outcome.
func (r *Run) follow(ctx context.Context) (appspec.Image, error) {
	if err := r.awaitLog(ctx); err != nil {
		return appspec.Image{}, err
	}
	var outcome stagingjob.Outcome
	var tail []string
	err := r.cluster.Log(ctx, r.publisher(), kube.LogOptions{Follow: true}, func(line kube.Line) bool {
		parsed, text, found := stagingjob.ParseOutcome(line.Text)
		if r.steps.Read(text) {
			tail = nil
		}
		if !dockerfile.IsChatter(text) && (!found || text != "") {
			text = dockerfile.Tidy(text)
			r.report.Send(progress.Event{Kind: progress.Output, Text: text, Build: true})
			tail = append(tail[max(0, len(tail)-11):], text)
			if strings.HasPrefix(text, "===> ") {
				tail = nil
			}
		}
		if parsed.Token == r.token {
			outcome = parsed
		}
		return outcome.Token == ""
	})
	switch {
	case ctx.Err() != nil && outcome.Token == "":
		return appspec.Image{}, fmt.Errorf("building: %w", context.Cause(ctx))
	case outcome.Digest != "":
		return r.image(outcome)
	case kube.IgnoreNotFound(err) != nil:
		return appspec.Image{}, err
	}
	r.ended = true
	return appspec.Image{}, r.diagnose(ctx, outcome, tail)
}

func (r *Run) image(outcome stagingjob.Outcome) (appspec.Image, error) {
	built := appspec.Image{
		Reference: r.Target.Pull.Join(r.RepositoryName()) + "@" + outcome.Digest,
		Pushed:    r.repository() + "@" + outcome.Digest, PlainHTTP: r.Target.Push.PlainHTTP,
		PullSecret: r.Target.Secret(), Architecture: image.Architecture(outcome.Machine), StageID: r.id,
	}
	if !r.Kaniko {
		built.User, built.Launcher, built.Builder = r.Builder.RunUser, true, r.Builder
		return built, nil
	}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(outcome.Config)))
	var file v1.ConfigFile
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&file)
	}
	if err != nil {
		return built, fault.BuildFailed.Errorf("the configuration of the new image cannot be read: %w", err)
	}
	r.config = file.Config
	return built, nil
}

// Config is that of the image which Kaniko has built.
func (r *Run) Config() v1.Config { return r.config }

// diagnose asks the pod about a build that may have been killed, which its log cannot know.
func (r *Run) diagnose(ctx context.Context, outcome stagingjob.Outcome, tail []string) error {
	log := strings.ToLower(strings.Join(tail, "\n"))
	perhapsKilled := outcome.Code == codeKilled || strings.Contains(log, "killed") || strings.Contains(log, "status 137")
	if outcome.Token != "" && !perhapsKilled {
		return r.explain(outcome, tail, false, &r.steps)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	pod, err := r.job.Await(ctx, podstatus.Finished)
	if pod == nil || pod.DeletionTimestamp != nil {
		return r.job.Deleted()
	}
	outOfMemory := false
	for _, status := range pod.Status.ContainerStatuses {
		outOfMemory = outOfMemory || status.State.Terminated != nil && status.State.Terminated.Reason == "OOMKilled"
	}
	if outcome.Token == "" && !outOfMemory {
		return fault.BuildFailed.Errorf("the build ended without a result").Showing(tail...).Showing(describe(pod, err)).
			Advise("Run the command again.")
	}
	return r.explain(outcome, tail, outOfMemory, &r.steps)
}

func describe(pod *corev1.Pod, err error) string {
	if end := podstatus.Container(pod, stagingjob.PublishContainer).State.Terminated; end != nil {
		return cmp.Or(pod.Status.Message, end.Message, fmt.Sprint("exit code ", end.ExitCode))
	}
	return fmt.Sprint(err)
}

// sidecarGrace is how long a finished build's pod, and with it the log, is kept if a sidecar keeps it running.
const sidecarGrace = 10 * time.Minute

// cleanUp leaves a failed Job as the record of its failure, and makes sure that no Job runs on.
func (r *Run) cleanUp(ctx context.Context, err error) {
	r.job.StopWatching()
	if err != nil && !fault.Is(err, fault.BuildFailed) && !fault.Is(err, fault.TimedOut) {
		r.Abandon(ctx)
		return
	}
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Deadline int `json:"activeDeadlineSeconds,omitempty"`
		} `json:"spec"`
	}
	if err != nil {
		patch.Metadata.Annotations = map[string]string{failureAnnotation: err.Error()}
	}
	switch {
	case err != nil && !r.ended:
		patch.Spec.Deadline = 1
	case r.injected:
		patch.Spec.Deadline = int((r.job.Age() + sidecarGrace).Seconds())
	case err == nil:
		return
	}
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	// If this fails, the next build clears the Job away.
	if encoded, err := json.Marshal(patch); err == nil {
		_, _ = r.cluster.BatchV1().Jobs(r.cluster.Namespace).
			Patch(ctx, r.job.Name, types.MergePatchType, encoded, metav1.PatchOptions{})
	}
}

// Abandon deletes the Job.
func (r *Run) Abandon(ctx context.Context) { r.job.Delete(ctx) }

// CheckRegistry waits only until the Job has tried its registry, which takes no source.
func (r *Run) CheckRegistry(ctx context.Context) error {
	if err := r.awaitPod(ctx, stagingjob.PublishContainer); err != nil {
		return err
	}
	if err := r.awaitLog(ctx); err != nil {
		return err
	}
	passed := false
	if err := r.cluster.Log(ctx, r.publisher(), kube.LogOptions{Follow: true}, func(line kube.Line) bool {
		passed = line.Text == "===> RECEIVING"
		return !passed
	}); err != nil || passed {
		return err
	}
	_, err := r.follow(ctx)
	return err
}
