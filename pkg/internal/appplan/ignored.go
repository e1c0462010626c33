package appplan

import (
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

// A Trial is an app's values with one of the manifest's keys given another value. If a chart renders those as it does
// the app's own, it ignores that key.
type Trial struct {
	Key    string
	Values appspec.Values
}

// variations each undo what one key asks for.
var variations = []struct {
	key  string
	vary func(*Plan)
}{
	{"instances", func(p *Plan) { p.record.Spec.Instances = 1 }},
	{"environment", func(p *Plan) { p.record.Spec.Environment = nil }},
	{"routes", func(p *Plan) {
		if routes := p.record.Spec.Routes; routes != nil && len(*routes) > 0 {
			p.record.Spec.Routes = &[]string{}
		}
	}},
	{"configurations and services", func(p *Plan) { p.around.Bindings = nil }},
	{"port", func(p *Plan) { p.record.Spec.Runtime.Port = 0 }},
	{"healthcheck", func(p *Plan) { p.record.Spec.Runtime.HealthCheck = "" }},
	{"memory", func(p *Plan) { p.record.Spec.Runtime.Memory = "" }},
	{"cpu", func(p *Plan) { p.record.Spec.Runtime.CPU = "" }},
	{"command", func(p *Plan) { p.record.Spec.Runtime.Command = nil }},
	{"processes", func(p *Plan) { p.record.Spec.Runtime.Processes, p.record.Spec.Procfile.Instances = nil, nil }},
	{"tasks", func(p *Plan) { p.record.Spec.Runtime.Tasks = nil }},
	{"autoscale", func(p *Plan) { p.record.Spec.Runtime.Autoscale = nil }},
	{"allow", func(p *Plan) { p.record.Spec.Runtime.Allow = nil }},
	{"volumes", func(p *Plan) { p.record.Spec.Runtime.Volumes = nil }},
	{"scratch", func(p *Plan) { p.record.Spec.Runtime.Scratch = nil }},
	{"liveness", func(p *Plan) { p.record.Spec.Runtime.Liveness = "" }},
	{"healthcheck_timeout", func(p *Plan) { p.record.Spec.Runtime.HealthCheckTimeout = "" }},
	{"shutdown", func(p *Plan) { p.record.Spec.Runtime.Shutdown = "" }},
	{"force_https", func(p *Plan) { p.record.Spec.Runtime.ForceHTTPS = false }},
	{"sticky", func(p *Plan) { p.record.Spec.Runtime.Sticky = false }},
	{"protocol", func(p *Plan) { p.record.Spec.Runtime.Protocol = "" }},
	{"ports", func(p *Plan) { p.record.Spec.Runtime.Ports = nil }},
	{"annotations", func(p *Plan) { p.record.Spec.Runtime.Annotations = appspec.Marks{} }},
	{"labels", func(p *Plan) { p.record.Spec.Runtime.Labels = appspec.Marks{} }},
	{"service_account", func(p *Plan) { p.record.Spec.Runtime.ServiceAccount = "" }},
}

// Trials returns one for each key that asks for something.
func (p Plan) Trials() []Trial {
	own := p.Values()
	var trials []Trial
	for _, variation := range variations {
		varied := p
		variation.vary(&varied)
		if values := varied.Values(); !appspec.Same(values.Running, own.Running) {
			trials = append(trials, Trial{variation.key, values})
		}
	}
	return trials
}
