// Fields prints every field and method that a program can reach from the types of package epinio that were released
// as aliases. It has to compile against the released commit too.
package main

import (
	"fmt"
	"reflect"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

func main() {
	walk("App", reflect.TypeFor[epinio.App]())
	walk("Event", reflect.TypeFor[epinio.Event]())
}

func walk(path string, t reflect.Type) {
	if t.PkgPath() == "time" {
		fmt.Println(path, t)
		return
	}
	fmt.Println(path, t.Kind(), t.Name())
	for method := range t.Methods() {
		fmt.Println(path, "has", method.Name)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		walk(path+"[]", t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			walk(path+"."+field.Name, field.Type)
		}
	}
}
