package apps

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A Push says what to push, and how to build it.
type Push struct {
	checkout.Options
	// BuildOnly deploys nothing. The result's record has the image.
	BuildOnly bool
	// ClearCache builds from nothing, even if nothing has changed.
	ClearCache bool
	// Engine, if set, overrides the setting buildEngine.
	Engine appspec.Engine
	// KeepWarm, if set, overrides the setting.
	KeepWarm *time.Duration
	// Exclude and Standby are for watching: further files to leave out, and the Job that was started ahead of time.
	Exclude []string
	Standby *build.Standby
	// MustExist keeps a watch from making an app again that someone has deleted.
	MustExist bool
	// Canary, if set, is the percentage of the requests that the new version gets, beside the one that runs.
	Canary *int32
}

// Push creates or updates an app, builds it if anything that decides the build has changed, and deploys it.
func (m Manager) Push(ctx context.Context, push Push) (Result, error) {
	target, err := push.Resolve(m.Report)
	if err != nil {
		return Result{}, err
	}
	report := m.Report.ForApp(m.Cluster.Namespace, target.Name)
	if push.BuildOnly {
		report.Notef("Building %s in namespace %s (context %s)", target.Name, m.Cluster.Namespace, m.Cluster.Context)
	} else {
		report.Notef("Pushing %s to namespace %s (context %s)", target.Name, m.Cluster.Namespace, m.Cluster.Context)
	}
	target.WarnAboutManifest(m.Cluster.Namespace, report)

	rules := target.Rules()
	rules.Exclude = slices.Concat(rules.Exclude, push.Exclude)
	s, code, err := m.surveyAndOpen(ctx, target, rules, report)
	defer code.Close()
	if err != nil {
		return Result{}, err
	}

	result, err := s.change(ctx, push.ChangeFor(target, code))
	if err == nil && !push.BuildOnly && result.Values.Record.Spec.Stopped {
		report.Notef("It is stopped, and stays so. To start it: kubectl epinio app start %s", target.Name)
	}
	result.AddSource(code)
	return result, err
}

// ChangeFor returns the change that pushes a target's code.
func (push Push) ChangeFor(target checkout.Target, code checkout.Code) Change {
	recorded := appplan.Code{
		Origin: code.Origin, Project: code.Project, Procfile: code.Procfile, Ignore: target.Rules().Ignore,
		Dockerfile: code.Dockerfile,
	}
	change := Change{Request: appplan.Push(target.Change, recorded, target.Services), Image: build.Given{}}
	change.Request.MayCreate = !push.MustExist
	if push.BuildOnly {
		change.Request = appplan.Build(target.Change, recorded)
	} else if push.Canary != nil {
		change.Request = appplan.AsCanary(change.Request, *push.Canary)
	}
	if code.Tree != nil {
		change.Image = build.FromSource{
			Source: code.Tree, Contents: code.Contents, ClearCache: push.ClearCache, Standby: push.Standby, Engine: push.Engine,
			KeepWarm: push.KeepWarm,
		}
	}
	return change
}

// surveyAndOpen reads the cluster and the source at the same time. The code must be closed even if there is an error.
func (m Manager) surveyAndOpen(
	ctx context.Context, target checkout.Target, rules source.Rules, report progress.Reporter,
) (surveyed, checkout.Code, error) {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var code checkout.Code
	var codeErr error
	var opener sync.WaitGroup
	guess := target.Staging()
	opener.Go(func() { code, codeErr = checkout.Open(reading, target.Change.Origin, guess, rules, report) })

	s, err := m.survey(ctx, target.Name, true)
	if err == nil && s.survey.History.Exists() {
		stored, _ := appstore.Values(s.survey.History.Own()) // the plan reports one that cannot be read
		target.Stored = stored.Record.Spec.Staging
	}
	staging := target.Staging()
	guessedWrong := staging.BuildMode != guess.BuildMode || staging.DockerfilePath != guess.DockerfilePath
	if err != nil || guessedWrong {
		stopReading()
	}
	opener.Wait()
	if err == nil && guessedWrong { // only the record says that it has a Dockerfile
		code.Close()
		code, codeErr = checkout.Open(ctx, target.Change.Origin, staging, rules, report)
	}
	return s, code, cmp.Or(err, codeErr)
}
