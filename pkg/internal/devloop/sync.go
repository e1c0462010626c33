package devloop

import (
	"cmp"
	"context"
	"errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/devplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/devpod"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// sync reads what was touched, has devplan decide, and carries that out.
func (s *session) sync(ctx context.Context, touched []string) error {
	isRefreshed := s.folder.refresh(touched)
	c := s.decide()
	if !isRefreshed || c.action == devplan.Build && len(touched) > 0 { // such a file may change the rules
		if err := s.folder.read(ctx, s.record().Spec.Staging); err != nil {
			return err
		}
		c = s.decide()
	}
	if c.action != devplan.Build {
		return s.syncFiles(ctx, c)
	}
	if s.isAsItFailed() {
		return nil
	}
	s.mustBuild, s.failed = true, ""
	err := s.build(ctx, c.reason)
	if fault.Is(err, fault.BuildFailed) {
		s.failed, s.hasRun = s.buildInputs(), true
		failure := *fault.Explain(err)
		failure.Advice = "Nothing is served until a save mends that."
		return &failure
	}
	return err
}

// A change is what separates the pod from the folder.
type change struct {
	action devplan.Action
	files  []string
	// reason completes "Building, since".
	reason string
}

func (s *session) rules() devplan.Rules {
	dev, code := s.folder.target.Manifest.Dev, s.folder.code
	if s.base.Builds() {
		return devplan.ForBuildpacks(dev, code.Contents, code.Project, code.Tree.HasFile("manage.py"))
	}
	return devplan.ForDockerfile(dev, s.base.layout)
}

func (s *session) decide() change {
	code, held := s.folder.code, s.base.index
	if s.pod != nil {
		held = s.pod.Files.Index
	}
	switch {
	case code.Tree == nil:
		return change{}
	case s.mustBuild:
		return change{action: devplan.Build, reason: "the last build has not worked"}
	case held == nil:
		return change{action: devplan.Build, reason: "the source of the app's image is not known"}
	case code.Dockerfile != s.base.dockerfile:
		return change{action: devplan.Build, reason: "the Dockerfile has changed"}
	case !s.base.Builds() && !appspec.Same(s.folder.target.Staging(), s.base.staging):
		return change{action: devplan.Build, reason: "the manifest's staging has changed"}
	}
	c := change{files: devpod.ChangedFiles(held, code.Tree.Index)}
	c.action, c.reason = s.rules().Decide(c.files)
	c.reason += " has changed"
	return c
}

func (s *session) buildInputs() string {
	return appspec.Digest(s.folder.code.Tree.Digest(), s.folder.code.Dockerfile, s.folder.target.Staging())
}

// isAsItFailed keeps a file that is no part of the source from having a failed build repeated.
func (s *session) isAsItFailed() bool { return s.mustBuild && s.failed == s.buildInputs() }

func (s *session) commands() devpod.Commands {
	record, dev := s.working(), s.folder.target.Manifest.Dev
	commands := devpod.Commands{Start: s.base.command, AfterSync: record.Launch(dev.AfterSync)}
	for _, stronger := range []appspec.Command{record.WebCommand(), record.Launch(dev.Command)} {
		if len(stronger) > 0 {
			commands.Start = stronger
		}
	}
	return commands
}

// connect starts a pod if there is none, and opens the stream to it if that is not open.
func (s *session) connect(ctx context.Context) (err error) {
	if s.pod == nil {
		s.pod, err = s.startPod(ctx)
		if err != nil {
			return err
		}
	}
	wasConnected := s.pod.IsConnected()
	if err := s.pod.Connect(ctx, s.commands()); err != nil || wasConnected {
		return err
	}
	return s.follow(ctx)
}

func (s *session) startPod(ctx context.Context) (*devpod.Pod, error) {
	starting := s.Report.Beginf("Starting the pod")
	pod, err := devpod.Start(ctx, s.owner, s.app, s.base.Image, s.base.index, s.Report)
	if err == nil {
		starting.Endf("Started the pod")
	} else if s.base.Reference != s.record().Image.Reference { // no revision keeps that image from being pruned
		s.mustBuild, s.failed = true, ""
	}
	return pod, err
}

func (s *session) syncFiles(ctx context.Context, c change) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	commands, order := s.commands(), devpod.CarryOn
	isNew := s.running == nil || !appspec.Same(commands, *s.running)
	switch {
	case c.action == devplan.SyncAndRestart, isNew && (c.action == devplan.Sync || s.running != nil):
		order = devpod.Restart
	case c.action == devplan.Sync:
		order = devpod.Synced
	case isNew:
		order = devpod.StartAnew
	}
	s.pod.Files.Places = s.rules().Places
	if err := s.pod.Send(ctx, &s.pod.Files, s.folder.code.Tree, order); err != nil {
		return err
	}
	if c.action != devplan.Nothing {
		s.Report.Notef("%s", describeSync(c.files, order == devpod.Restart && s.running != nil))
	}
	s.running, s.hasRun = &commands, true
	s.announce(ctx)
	return nil
}

func describeSync(files []string, restarts bool) string {
	text := "Synced " + files[0]
	if len(files) > 1 {
		text += " and " + progress.Count(len(files)-1, "other file")
	}
	if restarts {
		text += "; restarting"
	}
	return text
}

func (s *session) build(ctx context.Context, reason string) error {
	s.Report.Notef("Building, since %s.", reason)
	if !s.base.Builds() {
		return s.replacePod(ctx)
	}
	platform, err := build.PlatformFor(s.working().Spec, s.base.Builder)
	if err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	s.running = nil
	building := s.Report.Beginf("Building in the pod, with %s", s.base.Builder.Name)
	if err := s.pod.Build(ctx, s.folder.code.Tree, platform, s.Report); err != nil {
		return cmp.Or(s.dropPodIfEnded(ctx), err) // a build that runs out of memory may take its container along
	}
	building.Endf("Built in the pod")
	s.mustBuild = false
	return s.syncFiles(ctx, change{})
}

// replacePod has the old pod serve until a new image runs. If there is to be none, it goes.
func (s *session) replacePod(ctx context.Context) error {
	old := s.pod
	next, err := s.buildImage(ctx)
	if err != nil {
		willRetry := errors.Is(err, source.ErrChanged) || kube.Transient(err)
		if old != nil && !willRetry {
			s.dropPod(ctx)
		}
		return err
	}
	if old != nil {
		defer old.Close(ctx)
	}
	s.base, s.pod, s.running, s.mustBuild = next, nil, nil, false
	return s.syncFiles(ctx, change{})
}
