package cmdutil

import (
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// PrintAppResult says what a change to an app came to. It passes an error through, so that it can wrap the call.
func (s *Session) PrintAppResult(result epinio.Result, err error) error {
	return s.PrintAppResultAs("updated")(result, err)
}

// PrintAppResultAs returns a PrintAppResult with another word for a change that is deployed, such as "stopped".
func (s *Session) PrintAppResultAs(participle string) func(epinio.Result, error) error {
	return func(result epinio.Result, err error) error {
		if err != nil {
			return err
		}
		return s.printAppResult(result, participle)
	}
}

func (s *Session) printAppResult(result epinio.Result, participle string) error {
	switch name := result.Name; {
	case result.Effect == epinio.Planned:
		return s.printPreview(result)
	case result.Effect == epinio.Unchanged:
		s.PrintLine("%s is unchanged", name)
	case result.Effect == epinio.Deployed:
		s.PrintLine("%s is %s", name, participle)
		if result.Moved {
			s.PrintURLs(result)
		}
	case result.Effect == epinio.Deleted:
		s.PrintLine("%s is deleted", name)
	case result.Effect == epinio.Pruned:
		s.PrintLine("%s is pruned", name)
	case result.Waiting:
		s.PrintLine("%s is saved; that takes effect at its next restart or change", name)
	case !result.Deployed:
		s.PrintLine("%s is saved, and will run when it is pushed", name)
	default:
		s.PrintLine("%s is saved", name)
	}
	return nil
}

// PrintURLs prints an app's, one on a line.
func (s *Session) PrintURLs(result epinio.Result) {
	for _, address := range result.URLs {
		s.PrintLine("%s", address)
	}
}

// A DryRunReport is what a dry run of a change to an app prints with -o.
type DryRunReport struct {
	epinio.Preview
	Steps []epinio.Step `json:"steps"`
}

func (s *Session) printPreview(result epinio.Result) error {
	preview := *result.Preview
	return s.PrintOne(DryRunReport{preview, NonNil(result.Steps)}, "", func() {
		if source := preview.Source; source != nil {
			s.PrintLine("The source has %s, %s. The largest:",
				progress.Count(source.Files, "file"), progress.Bytes(source.Bytes))
			for _, share := range source.Largest {
				s.PrintLine("  %9s  %s", progress.Bytes(share.Bytes), share.Path)
			}
		}
		if preview.Build {
			s.PrintLine("It would be built, after uploading what the app's volume lacks.")
		}
		for _, service := range preview.Services {
			s.PrintLine("The service %s would be created and bound.", service)
		}
		if len(preview.Changes) > 0 {
			s.PrintLine("Changes: %s", strings.Join(preview.Changes, ", "))
		} else if !result.Changed {
			s.PrintLine("Nothing would change.")
		}
		s.printSteps(result.Steps)
		s.PrintDiff(preview.Diff)
	})
}

// PrintResult says what a change to a service or a configuration came to, such as "db is created".
func (s *Session) PrintResult(result epinio.Result, participle string) {
	if result.Effect == epinio.Planned {
		s.printSteps(result.Steps)
		s.PrintDiff(result.Preview.Diff)
	}
	if result.Changed {
		s.Done(result.Name, participle)
	} else {
		s.PrintLine("%s is unchanged", result.Name)
	}
}

func (s *Session) printSteps(steps []epinio.Step) {
	if len(steps) > 0 {
		s.PrintLine("Steps:")
	}
	for i, next := range steps {
		s.PrintLine("  %d. %s", i+1, next)
	}
}

// PrintDiff prints a unified diff, which may be empty.
func (s *Session) PrintDiff(diff string) {
	for line := range strings.Lines(diff) {
		s.PrintLine("%s", strings.TrimSuffix(line, "\n"))
	}
}
