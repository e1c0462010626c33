package staging

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// The exit codes that say more than their phase does. The Platform API fixes the first four.
const (
	codeBuildpackAPI    = 12
	codeNothingMatched  = 20
	codeDetectorCrashed = 21
	codeBuildpackFailed = 51
	codeKilled          = 137
)

const checkFolder = "Check that the folder (--path) has the project's main file, such as go.mod or package.json,\n" +
	"and that no ignore rule hides it. Or choose another builder with --builder-image."

// explain says why a build failed. The log is its last lines, which the user has just seen go by.
func (b Build) explain(
	outcome stagingjob.Outcome, log []string, outOfMemory bool, steps *dockerfile.Follower,
) *fault.Error {
	said := func(words ...string) bool {
		return slices.ContainsFunc(log, func(line string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(line), word) })
		})
	}
	failed := fault.BuildFailed.Errorf
	builder := b.Builder.Name
	switch {
	case outOfMemory:
		return failed("the build was killed because it ran out of memory").
			Advise("Its limit is %s. Raise it with the setting buildResources.", b.Settings.BuildResources.Limits.Memory())
	case slices.ContainsFunc(log, registryFull.MatchString),
		b.Target.Builtin && slices.ContainsFunc(log, emptyLink.MatchString):
		return b.explainFullRegistry().Showing(log...)
	case slices.ContainsFunc(log, noRoom.MatchString):
		return diskFull(nil)
	case outcome.Code == codeKilled:
		return failed("the build was killed during its %s phase", outcome.Phase).Advise("Run the command again.")
	case outcome.Phase == "pull":
		return failed("the build cannot pull one of its base images: %s", strings.Join(b.BaseImages, ", ")).Showing(log...).
			Advise("Check the name. If it needs a login, add that to the registry Secret (--registry-secret).").
			Advise("Pods must be able to reach it: see the settings imageMirror and httpsProxy.")
	case b.Kaniko && outcome.Phase == "build":
		return steps.Failure().Showing(log...).
			Advise("Fix that, and push again. The whole log: kubectl epinio app logs %s --build", b.App)
	case outcome.Code == codeNothingMatched:
		return failed("%w of %s recognises this source", ErrNoBuildpack, builder).Advise(checkFolder)
	case outcome.Code == codeDetectorCrashed: // as some of Paketo's do in any folder that is not theirs
		return failed("%w of %s recognises this source, and one of them failed while looking", ErrNoBuildpack, builder).
			Showing(log...).Advise(checkFolder)
	case outcome.Code == codeBuildpackAPI:
		return failed("a buildpack needs a Buildpack API that the lifecycle of %s lacks", builder).Showing(log...).
			Advise("Use a newer builder.")
	case outcome.Code == codeBuildpackFailed:
		return failed("the build failed").Showing(log...).
			Advise("Fix that, and push again. The whole log: kubectl epinio app logs %s --build", b.App)
	case outcome.Phase == "rebase" && said("-force", "incompatible stack"):
		return failed("%s is not a newer version of the run image that the app was built on", b.Builder.RunImage).
			Showing(log...).
			Advise("Its layers may not fit that one, so build it again: kubectl epinio app restage %s", b.App)
	case outcome.Phase == "analyze" || outcome.Phase == "export" || outcome.Phase == "rebase":
		return b.explainRegistry(outcome.Phase, said).Showing(log...)
	default:
		return failed("the build failed in its %s phase, with exit code %d", outcome.Phase, outcome.Code).Showing(log...)
	}
}

func (b Build) explainRegistry(phase string, said func(...string) bool) *fault.Error {
	host := b.Target.Push.Host
	if said("toomanyrequests", "429 too many") {
		return fault.BuildFailed.Errorf("a registry has refused the build for making too many requests").
			Advise("Docker Hub limits anonymous pulls for each address, and every build reads the run image %s.",
				b.Builder.RunImage).
			Advise("Add a login for its registry to the registry Secret, or use a mirror: see the setting imageMirror.")
	}
	if said("run image", "accessible run") {
		return fault.BuildFailed.Errorf("the build cannot read the run image %s", b.Builder.RunImage).
			Advise("Pods must be able to reach it. See the settings runImage, " +
				"imageMirror and httpsProxy, and add its login to the registry Secret.").
			Advise("Docker Hub also refuses an address that has pulled too often without a login.")
	}
	err := fault.BuildFailed.Errorf("the build cannot push to the registry %s", host)
	switch {
	case said("unauthorized", "denied", "403 forbidden"):
		return err.Advise(
			"The registry refuses the login, which may be missing or have expired. Pass a current one with --registry-secret.")
	case said("x509", "certificate"):
		return err.Advise(
			"Its certificate is not trusted. " +
				"Add the authority's as ca.crt to the registry Secret, or as the setting registryCA.")
	case said("http response to https"):
		return err.Advise("It does not speak TLS. If that is intended, write it as http://%s.", host)
	case said("name_unknown"):
		return err.Advise("This registry wants repositories to be made beforehand. Create %s.", b.repository())
	case said("dial tcp"):
		return err.Advise("Check its address: pods must be able to resolve and reach it.")
	default:
		return fault.BuildFailed.Errorf("the build failed in its %s phase", phase).
			Advise("If the registry %s was restarting or busy, run the command again.", host)
	}
}

// registryFull is how the distribution project's registry passes on its disk's ENOSPC or EDQUOT.
var registryFull = regexp.MustCompile(`Err:(28|122)\b|UNKNOWN: .*(no space left|quota exceeded)`)

// emptyLink is its answer about a layer whose link it had no room to write.
var emptyLink = regexp.MustCompile(`HEAD \S+/blobs/\S+ unexpected status code 500`)

func (b Build) explainFullRegistry() *fault.Error {
	if !b.Target.Builtin {
		return fault.BuildFailed.Errorf("the registry %s is full", b.Target.Push.Host).Advise("Ask whoever runs it for room.")
	}
	return fault.BuildFailed.Errorf("the built-in registry is full").
		Advise("Free what no revision needs: kubectl epinio app prune --all").
		Advise("If that is not enough, give up older versions too: kubectl epinio app prune --all --keep 2").
		Advise("Or use a larger registry, with --registry.")
}

// noRoom also has tar's words for a write that only partly fitted.
var noRoom = regexp.MustCompile(`(?i)no space left|disk quota exceeded|tar: .*(wrote only|short write)`)

var errDiskFull = errors.New("the build has run out of disk space")

func diskFull(evidence []string) *fault.Error {
	return fault.BuildFailed.Errorf("%w", errDiskFull).Showing(evidence...).
		Advise("Push with --clear-cache, which also recreates the app's volume at the size of the setting storageSize.")
}
