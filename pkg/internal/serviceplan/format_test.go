package serviceplan

import (
	"errors"
	"reflect"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/golden"
)

// The files are as a release stored them, and are never rewritten.
func TestAServiceInTheFirstFormatOpens(t *testing.T) {
	type values struct {
		Values
		Memory   string `json:"memory"`
		Password string `json:"password"`
		Size     string `json:"size"`
	}
	then := golden.Stored[values](t, "testdata/format-1.values.json")
	data := golden.Stored[DataRecord](t, "testdata/format-1.data.json")

	record, err := then.Record.withSettings(then.Record.Settings, data.Settings)
	if err := errors.Join(err, data.admit(record)); err != nil {
		t.Fatal(err)
	}
	data = data.adopt(record, func() string { return "a new password" })
	now, err := record.ChartValues(then.Site, data.Passwords)
	if want := (chartvalue.Tree{
		"epinio": then.Site, "memory": then.Memory, "password": then.Password, "size": then.Size,
	}); err != nil || !reflect.DeepEqual(now, want) {
		t.Errorf("an update would give the chart %v: %v", now, err)
	}
}
