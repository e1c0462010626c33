package apps

import (
	"cmp"
	"context"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

// An Arrival is an app that comes with its image, from an export or from another namespace.
type Arrival struct {
	Action string
	// Edit is given the target's spec, and whether the app exists there.
	Edit func(spec appspec.Spec, place appspec.Place, exists bool) appspec.Spec
	// Image says how to run Content. If Content is nil, its Reference is used as it is.
	Image   appspec.Image
	Content v1.Image
	// Chart is nil where the target's own applies.
	Chart    *helm.Chart
	ChartRef appspec.ChartRef
}

// Adopt copies an image into the namespace's registry and deploys it. Nothing is built.
func (m Manager) Adopt(ctx context.Context, name string, arrival Arrival) (Result, error) {
	return m.apply(ctx, name, request{
		action: arrival.Action, mayCreate: true,
		edit: func(_ context.Context, p *plan) error {
			p.next.Spec = arrival.Edit(p.next.Spec, p.place(), p.Exists())
			if p.chart = arrival.Chart; p.chart != nil {
				p.next.Chart = arrival.ChartRef
			}
			return nil
		},
		image: func(ctx context.Context, p *plan) error { return p.receive(ctx, arrival) },
	})
}

func (p *plan) receive(ctx context.Context, arrival Arrival) error {
	image := arrival.Image
	image.Source, image.Inputs = "", ""
	if arrival.Content == nil {
		login, err := registry.FindLogin(ctx, p.Cluster, registry.HostOfImage(image.Reference), p.next.Spec.Staging.RegistrySecret, p.Settings)
		image.PullSecret = login.Secret
		p.next.Image, p.next.Spec.Origin = image, appspec.Origin{Container: image.Reference}
		return err
	}
	target, err := registry.Choose(ctx, p.Cluster, p.next.Spec.Staging, p.Settings)
	if err != nil {
		return err
	}
	digest, err := arrival.Content.Digest()
	if err != nil || strings.HasSuffix(p.next.Image.Pushed, "@"+digest.String()) && p.isHealthy(ctx) {
		return err
	}
	p.next.Image.Reference = cmp.Or(p.next.Image.Reference, unbuilt)
	p.steps = append(p.steps, func(ctx context.Context) (err error) {
		p.next.Image, err = p.withRegistry(ctx, staging.Build{Target: target}, func(ctx context.Context, b staging.Build) (appspec.Image, error) {
			return p.copyImage(ctx, b.Target, image, arrival.Content)
		})
		p.next.Spec.Origin = appspec.Origin{Container: p.next.Image.Reference}
		return err
	})
	return nil
}

func (p *plan) copyImage(ctx context.Context, target registry.Target, image appspec.Image, content v1.Image) (appspec.Image, error) {
	step := p.Report.Beginf("Copying the image")
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	if target.Builtin {
		if err := registry.AwaitReady(ctx, p.Cluster); err != nil {
			return image, err
		}
		_, lock, err := p.Cluster.Lock(ctx, registry.Claim(p.User+", copying an image"), p.Report)
		if err != nil {
			return image, err
		}
		defer lock.Release(ctx)
	}
	repository := names.Repository(p.Subject, p.Cluster.Namespace)
	image.PullSecret, image.PlainHTTP = target.Secret(), target.Push.PlainHTTP
	image.Pushed = target.Push.Join(repository) + ":" + cmp.Or(image.StageID, names.NewID())
	remote, err := registry.Reach(ctx, p.Cluster, image, p.Settings)
	if err != nil {
		return image, err
	}
	digest, err := remote.Copy(content)
	if err != nil {
		return image, err
	}
	image.Pushed, image.Reference = target.Push.Join(repository)+"@"+digest, target.Pull.Join(repository)+"@"+digest
	step.Endf("Copied the image %.19s", digest)
	return image, nil
}

// OpenImage reaches an app's image from this machine, for as long as the context lasts.
func (m Manager) OpenImage(ctx context.Context, image appspec.Image) (v1.Image, error) {
	platform, err := settings.Load(ctx, m.Cluster, nil)
	if err != nil {
		return nil, err
	}
	remote, err := registry.Reach(ctx, m.Cluster, image, platform)
	if err != nil {
		return nil, err
	}
	return remote.Image()
}

// Promote runs the image of an app here in the target's namespace too. What belongs to the code comes along: commands,
// processes, tasks, port and health check. The target keeps its environment, routes, bindings, size and callers.
func (m Manager) Promote(ctx context.Context, name string, target Manager) (Result, error) {
	if target.Cluster.Namespace == m.Cluster.Namespace && target.Cluster.Context == m.Cluster.Context {
		return Result{}, fault.Invalid.Errorf("%s is already in that namespace", name).Advise("Name another with --to-namespace.")
	}
	b, err := m.Blueprint(ctx, name)
	if err != nil {
		return Result{}, err
	}
	from := b.Record.Spec
	arrival := Arrival{Action: "promote from " + m.Cluster.Namespace, Image: b.Record.Image, Edit: func(spec appspec.Spec, _ appspec.Place, exists bool) appspec.Spec {
		own := spec.Runtime
		if spec.Runtime = from.Runtime; exists {
			spec.Runtime.Memory, spec.Runtime.CPU, spec.Runtime.Autoscale, spec.Runtime.Allow = own.Memory, own.CPU, own.Autoscale, own.Allow
			spec.Runtime.Processes = keepSizes(from.Runtime.Processes, own.Processes)
		} else {
			// An app that has no web instance, or no route, does not gain one by moving.
			spec.Chart, spec.Settings = from.Chart, from.Settings
			if len(from.Runtime.Processes) > 0 {
				spec.Instances = min(from.Instances, 1)
			}
			if from.Routes != nil && len(*from.Routes) == 0 {
				spec.Routes = from.Routes
			}
		}
		return spec
	}}
	if b.Record.Image.Pushed != "" { // an image that was given stays where it is
		ctx, closeTunnel := context.WithCancel(ctx)
		defer closeTunnel()
		if arrival.Content, err = m.OpenImage(ctx, b.Record.Image); err != nil {
			return Result{}, err
		}
	}
	m.Report.Notef("Promoting %s to namespace %s (context %s)", name, target.Cluster.Namespace, target.Cluster.Context)
	return target.Adopt(ctx, name, arrival)
}

func keepSizes(arriving, own map[string]appspec.Process) map[string]appspec.Process {
	merged := map[string]appspec.Process{}
	for name, process := range arriving {
		if sized, ok := own[name]; ok {
			sized.Command = process.Command
			process = sized
		}
		merged[name] = process
	}
	return merged
}
