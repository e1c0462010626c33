package appspec

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// firstFormatFields went into the digests of format 1 even when they were empty, and so must forever.
var firstFormatFields = strings.Fields(`
	BuildPlatform.Environment BuildPlatform.Group Buildpack.ID Prefix.Host Prefix.Path Prefix.PlainHTTP
	Binding.Name Binding.Service Binding.Secrets Binding.Details Detail.Secret Detail.Key Detail.Value`)

// Any other field would change every stored digest by being added, and so rebuild or restart every app.
func TestAFieldThatGoesIntoADigestIsTaggedAndLeftOutWhenEmpty(t *testing.T) {
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				name := of.Name() + "." + field.Name
				tag, option, _ := strings.Cut(field.Tag.Get("json"), ",")
				omitted := option == "omitzero" || option == "omitempty"
				if tag == "" || omitted == slices.Contains(firstFormatFields, name) {
					t.Errorf("%s has the tag %q", name, field.Tag)
				}
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[BuildInputs]())
}

func TestEachBuildInputChangesTheDigest(t *testing.T) {
	seen := map[string]string{BuildInputs{}.Digest(): "no input"}
	for field := range reflect.TypeFor[BuildInputs]().Fields() {
		var inputs BuildInputs
		fill(reflect.ValueOf(&inputs).Elem().FieldByIndex(field.Index))
		if other, taken := seen[inputs.Digest()]; taken {
			t.Errorf("%s has the digest of %s", field.Name, other)
		}
		seen[inputs.Digest()] = field.Name
	}
}

// fill gives a value any content but the zero one.
func fill(value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		fill(value.Field(0))
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
	default:
		value.SetString("set")
	}
}
