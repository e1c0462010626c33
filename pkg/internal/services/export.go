package services

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
)

// A Portable is an instance as another tool can install it, without its data.
type Portable struct {
	Record  serviceplan.Record
	Release string
	Chart   *helm.Chart
	Values  chartvalue.Tree
}

// Export returns an instance's chart and values.
// Generated passwords, and settings that look secret, are left empty unless asked for.
func (m Manager) Export(ctx context.Context, name string, passwords bool) (Portable, error) {
	i, err := m.load(ctx, name)
	if err != nil {
		return Portable{}, err
	}
	if err := i.release.CheckChangeable(i.history); err != nil { // the export would lack what we do not know
		return Portable{}, err
	}
	portable := Portable{Record: i.record(), Release: i.releaseName()}
	portable.Chart, err = i.release.Store.ChartOf(ctx, i.history.Head(), portable.Record.ChartDigest)
	if err != nil {
		return portable, err
	}
	var data serviceplan.DataRecord
	if passwords {
		data, err = i.readDataRecord(ctx)
		if err != nil {
			return portable, err
		}
	}
	portable.Values, err = portable.Record.ChartValues(i.content.Values.Site, data.Passwords)
	if err != nil || passwords {
		return portable, err
	}
	blanks := chartvalue.Typed{}
	for key, value := range portable.Record.Settings {
		if mask.LooksSecret(key, value) {
			blanks[key] = ""
		}
	}
	return portable, portable.Values.Set(blanks)
}
