package appplan

import (
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// Facts are what was looked up for a draft.
type Facts struct {
	Chart appspec.ChartRef
	// SameChart is true if that chart renders as the one of the newest revision does.
	SameChart bool
	// ChartNeedsAccount is true if the chart's pods use a ServiceAccount that it leaves to the platform to create.
	ChartNeedsAccount bool

	Bindings []appspec.Binding
	// LateServices are bound, and have no connection details yet.
	LateServices []string
	Certificates []appspec.Certificate
	// Routes are those that any Ingress or HTTPRoute has. They are needed only if the draft has NewRoutes.
	Routes []appspec.RouteClaim

	// Healthy is true if all objects of the newest revision are ready.
	Healthy bool
	// Image is the zero value for a request that leaves the image as it is.
	Image Image
}

// Image is what a build strategy has found out. Either Step or Given is set, or else Skip.
type Image struct {
	// Step is the one that makes the image.
	Step step.Kind
	// UpToDate means that the step would only make the record's image again.
	UpToDate bool
	// Given is an image that exists, and is run as it is.
	Given *appspec.Image
	// Skip means that there is nothing to make, and that the app is then left alone.
	Skip bool
}

// NewRoutes are those that the app is asked to have, and does not serve yet.
func (d Draft) NewRoutes(s Stored) []string {
	return appspec.Without(d.Record.Spec.RoutesAt(s.Place()), s.Values.RouteNames()...)
}

// checkRoutes refuses a new route that something else has.
func checkRoutes(s Stored, d Draft, claims []appspec.RouteClaim) error {
	wanted := d.NewRoutes(s)
	for _, claim := range claims {
		own := claim.App == s.Name && claim.Namespace == s.Namespace
		if !own && slices.Contains(wanted, claim.Route) {
			return fault.InUse.Errorf("the route %s is taken by %s in namespace %q",
				claim.Route, claim.Owner(), claim.Namespace).
				Advise("Choose another with --route.")
		}
	}
	return d.Record.Spec.CheckAllow(s.Place(), s.Settings)
}
