package appplan

import "github.com/epinio/kubectl-epinio/pkg/internal/appspec"

// Push asks for an app as a manifest and flags describe it, with the code that was found for it.
func Push(change appspec.Change, code Code, services map[string]Service) Request {
	return Request{
		Action: "push", MayCreate: true, NewestChart: true, Overrules: true, ShowsURLs: true, Services: services,
		DuringCanary: Refused,
		Edit: func(s Stored, d *Draft) error {
			d.warnAboutDroppedValues(change)
			spec := d.Record.Spec.Apply(change, d.Place)
			spec.Origin = code.Origin
			spec.Project = code.Project
			spec.Ignore = code.Ignore
			d.Record.Spec = spec
			d.takeProcfile(s, code.Procfile, change)
			return nil
		},
	}
}

// Code is what the record keeps about the code of a push.
type Code struct {
	Origin   appspec.Origin
	Project  appspec.Project
	Procfile appspec.Procfile
	Ignore   []string
}

// Build is Push without its services and its rollout.
func Build(change appspec.Change, code Code) Request {
	request := Push(change, code, nil)
	request.Action, request.Mode = "build", BuildOnly
	request.Overrules, request.ShowsURLs, request.DuringCanary = false, false, ToNewest
	return request
}

// Compare asks what Sync would do, after laying a manifest over the app if there is one. It is only for dry runs.
func Compare(manifest *appspec.Change) Request {
	if manifest == nil {
		return Request{Action: "diff", Mode: Overwrite, Overrules: true}
	}
	edit := func(_ Stored, d *Draft) error {
		d.Record.Spec = d.Record.Spec.Apply(*manifest, d.Place)
		return nil
	}
	return Request{Action: "diff", Mode: Overwrite, NewestChart: true, Overrules: true, DuringCanary: ToNewest, Edit: edit}
}
