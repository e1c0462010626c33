package fault

import "testing"

func TestSuggestedCommandsActWhereTheCommandDid(t *testing.T) {
	scope := Scope{{"--context", "team's eu"}, {"-n", "production"}, {"--kubeconfig", ""}}
	const context = ` --context 'team'\''s eu'`
	for text, want := range map[string]string{
		"Stop it: kubectl epinio app stop a":       "Stop it: kubectl epinio app stop a" + context + " -n production",
		"Run:\n  kubectl logs a\nand wait.":        "Run:\n  kubectl logs a" + context + " -n production\nand wait.",
		"Try: kubectl epinio app run a -- ls":      "Try: kubectl epinio app run a" + context + " -n production -- ls",
		"See: kubectl epinio app show a -n other":  "See: kubectl epinio app show a -n other" + context,
		"Ask Ops: kubectl epinio platform install": "Ask Ops: kubectl epinio platform install" + context,
		"Choose: kubectl config use-context x":     "Choose: kubectl config use-context x",
		"See: kubectl epinio push --help":          "See: kubectl epinio push --help",
		"It is what kubectl would do.":             "It is what kubectl would do.",
	} {
		if got := scope.Apply(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if again := scope.Apply(want); again != want {
			t.Errorf("applied twice, it gives %s", again)
		}
	}
}
