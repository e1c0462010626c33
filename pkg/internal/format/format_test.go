package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type record struct{ volumes, canary bool }

var known = Features[record]{
	"volumes": func(r record) bool { return r.volumes },
	"canary":  func(r record) bool { return r.canary },
}

func TestARecordGetsTheLowestFormatThatHoldsIt(t *testing.T) {
	for r, want := range map[record]string{
		{}:                            `{"format":1}`,
		{volumes: true}:               `{"format":2,"features":["volumes"]}`,
		{volumes: true, canary: true}: `{"format":2,"features":["canary","volumes"]}`,
	} {
		t.Run(want, func(t *testing.T) {
			if got, err := json.Marshal(known.HeaderFor(r)); err != nil || string(got) != want {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestWhatMayBeReadAndChanged(t *testing.T) {
	for _, c := range []struct {
		name     string
		header   Header
		readable bool
		refusal  string
	}{
		{"the first format", Header{Format: 1}, true, ""},
		{"a known feature", Header{2, []string{"canary"}}, true, ""},
		{"unknown features", Header{2, []string{"a", "canary", "b"}}, true, "does not know: a, b"},
		{"a newer format", Header{Format: 3}, false, "is in format 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := c.header.CheckReadable("it"); (err == nil) != c.readable {
				t.Errorf("reading: %v", err)
			}
			err := c.header.CheckChangeable("it", known.Names())
			if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("changing: %v", err)
			}
		})
	}
}
