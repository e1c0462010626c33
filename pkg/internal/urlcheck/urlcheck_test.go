package urlcheck

import "testing"

func TestWhoseAnswerItIs(t *testing.T) {
	unknownHost, page := answer{404, "no such route"}, answer{200, "welcome"}
	for name, test := range map[string]struct {
		got, forNobody answer
		own            int
		want           Outcome
	}{
		"a page":                                   {page, unknownHost, 0, Answered},
		"the app's own 404":                        {answer{404, "no such page"}, unknownHost, 0, Answered},
		"the app's own 503":                        {answer{503, "closed"}, unknownHost, 503, Answered},
		"the ingress does not know the host yet":   {unknownHost, unknownHost, 200, Misled},
		"the ingress does not know the pods yet":   {answer{503, "no server"}, unknownHost, 200, Misled},
		"the app's 404 is just like the ingress's": {unknownHost, unknownHost, 404, Unchecked},
		"the app cannot be asked":                  {unknownHost, unknownHost, 0, Unchecked},
		"every host is redirected":                 {answer{308, ""}, answer{308, ""}, 200, Unchecked},
	} {
		got, reason := judge(test.got, test.forNobody, func() int { return test.own })
		if got != test.want || (reason == "") != (got == Answered) {
			t.Errorf("%s: got %d, %q", name, got, reason)
		}
	}
}
