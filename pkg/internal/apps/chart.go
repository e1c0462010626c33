package apps

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/app"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// chooseChart keeps an app on the chart that it was deployed with, until it is pushed, upgraded or given another.
func (p *plan) chooseChart(ctx context.Context) (err error) {
	wanted := p.next.Spec.Chart
	switch current := p.next.Chart; {
	case p.chart != nil: // the request has brought its own
	case p.running().Deployed() && !p.newestChart && cmp.Or(wanted, current.Name) == current.Name:
		p.chart, err = p.ChartOf(ctx, p.Head(), current.Digest)
	default:
		if name := cmp.Or(wanted, p.Settings.AppChart); name != "standard" {
			return fault.NotFound.Errorf("there is no app chart %q", name)
		}
		if p.chart, err = charts.App(); err == nil {
			p.next.Chart = app.ChartRef{Name: "standard", Version: p.chart.Version(), Declared: chartvalue.Declared{
				app.PortSetting: {Type: chartvalue.Integer, Minimum: "0", Maximum: "65535"},
			}}
		}
	}
	if err != nil {
		return err
	}
	declared := p.next.Chart.Declared
	p.around.UserConfig, err = declared.Parse(declared.WithDefaults(p.next.Spec.Settings))
	return err
}

func (p *plan) prepareChart(context.Context) error { return nil }
