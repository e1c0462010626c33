package dockerfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

const stages = `# syntax=docker/dockerfile:1
ARG VERSION=1
ARG BASE=golang:${VERSION}-$TARGETARCH
FROM --platform=$BUILDPLATFORM \
  $BASE as build
RUN make
FROM unused AS test
RUN make
FROM scratch AS files
FROM build AS more
RUN --mount=type=secret,id=a   make
FROM r.test/run@sha256:` + zeros + `
COPY --from=more /a /a
COPY --from=2 /b /b
COPY --from=nginx:1 /c /c
RUN <<EOF
FROM nothing
EOF
RUN echo $A
`

const zeros = "0000000000000000000000000000000000000000000000000000000000000000"

func parse(t *testing.T, text string, options Options) File {
	options.Name, options.Architecture = "Dockerfile", "arm64"
	file, err := Parse(text, options)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestOnlyTheNeededImagesArePinnedAndEachStepKeepsItsLine(t *testing.T) {
	mirrored := func(image string) string { return strings.Replace("m.test/"+image, "m.test/r.test", "r.test", 1) }
	digestOf := func(number int) string { return fmt.Sprint("D", number) }
	text, bases := parse(t, stages, Options{Args: map[string]string{"VERSION": "2"}}).Pin(mirrored, digestOf)
	want := strings.NewReplacer(
		"\\\n  $BASE as build", "m.test/golang@D0 as build\n", "@sha256:"+zeros, "@D1", "=nginx", "=m.test/nginx",
	).Replace(stages)
	if text != want || fmt.Sprint(bases) != "[m.test/golang:2-arm64 r.test/run@sha256:"+zeros+"]" {
		t.Errorf("got %v, and:\n%s", bases, text)
	}
	_, bases = parse(t, stages, Options{Target: "TEST"}).Pin(mirrored, digestOf)
	if fmt.Sprint(bases) != "[m.test/unused]" {
		t.Errorf("for a target, got %v", bases)
	}
}

func TestWhatCannotBeBuiltNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "no instructions",
		"ARG A":                 "has no FROM",
		"RUN a":                 "line 1: only ARG can come before",
		"FROM aa\n\nCOPPY a b":  `line 3: "COPPY" is no instruction; did you mean "copy"?`,
		"FROM a b":              "line 1: write FROM IMAGE",
		"ARG B\nFROM $B":        `line 2: "" is not the name of an image`,
		"FROM aa\nRUN <<END\na": "line 2: unterminated heredoc",
	} {
		_, err := Parse(text, Options{Name: "Dockerfile"})
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if _, err := Parse(stages, Options{Target: "biuld"}); !strings.Contains(fmt.Sprint(err), `did you mean "build"`) {
		t.Errorf("got %v", err)
	}
}

func TestWhatKanikoWouldSkipIsNamed(t *testing.T) {
	for step, flag := range map[string]string{
		"RUN --mount=type=ssh a":               "--mount=type=ssh",
		"RUN --mount=from=b,target=/b a":       "--mount=from=b,target=/b",
		"COPY --chown=1 --parents a/*/b ./":    "--parents",
		"COPY --exclude=*.pem . .":             "--exclude=*.pem",
		"RUN --mount=type=cache,target=/b a":   "",
		"RUN --mount=type=ssh a\nFROM scratch": "",
	} {
		file, err := Parse("FROM aa AS b\nFROM cc\n"+step, Options{Name: "Dockerfile"})
		want := ""
		if flag != "" {
			want = "Kaniko cannot do " + flag + " (Dockerfile, line 3)"
		}
		if got := file.KanikoProblem(); err != nil || got != want {
			t.Errorf("%q: got %q, %v", step, got, err)
		}
	}
}

func TestTheFailingStepIsFoundInEachEnginesLog(t *testing.T) {
	const info = "\x1b[36mINFO\x1b[0m[0001] "
	for _, c := range [][2]string{
		{"cannot start", "the build of Dockerfile failed"},
		{info + "No cached layer found for cmd RUN make \n" + info + "RUN make \nRUN echo $A", "line 6: RUN make"},
		{info + "RUN make\n" + info + "RUN --mount=type=secret,id=a   make", "line 11: RUN --mount"},
		{"[1/5] STEP 2/2: RUN make\n[4/5] STEP 2/2: RUN make\n[5/5] STEP 2/6: COPY --from=more /a /a", "line 13: COPY"},
		{"STEP 4/6: COPY --from=nginx:1 /c /c\nSTEP 5/6: RUN <<EOF (FROM nothing)", "line 16: RUN <<EOF"},
		{"#9 [stage-4 6/6] RUN echo $A\n#7 [build 2/2] RUN make\nDockerfile:6", "line 6: RUN make"},
	} {
		follower := Follower{File: parse(t, stages, Options{})}
		for line := range strings.SplitSeq(c[0], "\n") {
			follower.Read(line)
		}
		if got := follower.Failure().Error(); !strings.Contains(got, c[1]) {
			t.Errorf("%q: got %s", c[0], got)
		}
	}
	if !IsChatter(info+"Taking snapshot of files...") || IsChatter("Taking snapshot, says a step") {
		t.Error("only Kaniko's own lines are chatter")
	}
	if got := Tidy("\x1b[33mWARN\x1b[0m[0002] odd   "); got != "Warning: odd" {
		t.Errorf("got %q", got)
	}
}
