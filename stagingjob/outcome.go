package stagingjob

import (
	"regexp"
	"strconv"
)

// An Outcome is how a Job ended: with a Digest, or with the Phase that failed.
type Outcome struct {
	// Token is the Spec's, unless a buildpack printed the line.
	Token string

	Digest string
	// Machine is what uname -m says on the node.
	Machine string
	// Config is set by a Kaniko Job: the image's configuration, as base64 of gzip of JSON.
	Config string

	// Phase is analyze, upload, detect, restore, build, export, rebase or pull.
	Phase string
	// Code is the lifecycle's exit code, or 137 if the build container was ended.
	Code int
}

var outcomeLine = regexp.MustCompile(
	`===> RESULT (\w+) (?:published (sha256:[0-9a-f]{64}) (\S+)(?: (\S+))?|failed (\w+) (\d+))$`)

// ParseOutcome reads a line of the publish container's log. It also returns what else the line holds,
// because the output before an outcome need not have ended its line.
func ParseOutcome(line string) (outcome Outcome, rest string, found bool) {
	match := outcomeLine.FindStringSubmatch(line)
	if match == nil {
		return Outcome{}, line, false
	}
	code, _ := strconv.Atoi(match[6])
	return Outcome{
		Token: match[1], Digest: match[2], Machine: match[3], Config: match[4], Phase: match[5], Code: code,
	}, line[:len(line)-len(match[0])], true
}
