package charts

import (
	"reflect"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

func TestEveryValueOfAnAppChartIsDocumented(t *testing.T) {
	text, err := files.ReadFile("app/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		if typ.Kind() == reflect.Slice || typ.Kind() == reflect.Pointer {
			visit(typ.Elem())
		}
		if typ.Kind() != reflect.Struct || strings.HasPrefix(typ.PkgPath(), "k8s.io/") || seen[typ] {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !strings.Contains(string(text), " "+key+":") && !strings.Contains(string(text), "\n"+key+":") {
				t.Errorf("values.yaml does not describe %s of %s", key, typ.Name())
			}
			visit(field.Type)
		}
	}
	visit(reflect.TypeFor[appspec.Running]())
}
