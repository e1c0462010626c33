package step

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestRunStopsAtTheFirstFailureAndCountsItAsBegun(t *testing.T) {
	steps := []Step{CreateApp.On("a"), BuildImage.On("a"), Deploy.On("a")}
	var tried []Step
	begun, err := Run(t.Context(), steps, func(_ context.Context, s Step) error {
		tried = append(tried, s)
		if s.Kind == BuildImage {
			return s.Unsupported()
		}
		return nil
	})
	if err == nil || !slices.Equal(begun, steps[:2]) || !slices.Equal(tried, begun) {
		t.Errorf("it began %v and tried %v: %v", begun, tried, err)
	}
}

func TestAStepSaysWhatItDoes(t *testing.T) {
	for s, want := range map[Step]string{
		{Kind: Restore, Name: "shop", Revision: 3}: "put revision 3 of shop back",
		{
			Kind: RunRelease, Name: "shop", IfNewImage: true,
		}: "run the release command of shop, if the image turns out to be new",
	} {
		if got := s.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryKindHasASentenceAndIsInTheManual(t *testing.T) {
	code, codeErr := os.ReadFile("step.go")
	manual, manualErr := os.ReadFile("../../../docs/architecture.md")
	kinds := regexp.MustCompile(`Kind = "(.*)"`).FindAllStringSubmatch(string(code), -1)
	if err := errors.Join(codeErr, manualErr); err != nil || len(kinds) != len(sentences) {
		t.Fatalf("there are %d kinds and %d sentences: %v", len(kinds), len(sentences), err)
	}
	for _, kind := range kinds {
		if !strings.Contains(string(manual), "`"+kind[1]+"`") {
			t.Errorf("docs/architecture.md does not have the step %s", kind[1])
		}
	}
}
