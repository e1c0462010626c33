package epinio

import (
	"errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// ExitCode classifies an error as the plugin's exit code does: 0 for nil, 2 invalid input, 3 not found, 4 forbidden,
// 5 in use, 6 the build failed, 7 the rollout failed, 8 timed out, 130 interrupted, and 1 for anything else.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if code, passedOn := errors.AsType[fault.Exit](err); passedOn {
		return int(code)
	}
	return int(fault.Explain(err).Kind)
}

// Explain returns what the plugin prints below an error's message: the evidence, such as lines of a log, and what to do
// next.
func Explain(err error) (evidence []string, advice string) {
	explained := fault.Explain(err)
	return explained.Evidence, explained.Advice
}
