// Package test holds the checks on the source itself that no linter has.
package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"testing"
)

// "if x.y = f(); other {" reads as a question, and changes something. A declaration there is fine.
func TestNoConditionHidesAnAssignment(t *testing.T) {
	files := token.NewFileSet()
	checked := 0
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".cluster" {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		checked++
		for node := range ast.Preorder(file) {
			if hidesAssignment(node) {
				t.Errorf("%s: put the statement on a line of its own", files.Position(node.Pos()))
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("%d files were checked: %v", checked, err)
	}
}

func hidesAssignment(node ast.Node) bool {
	var first ast.Stmt
	switch node := node.(type) {
	case *ast.IfStmt:
		first = node.Init
	case *ast.SwitchStmt:
		first = node.Init
	}
	assignment, ok := first.(*ast.AssignStmt)
	return first != nil && (!ok || assignment.Tok != token.DEFINE)
}
