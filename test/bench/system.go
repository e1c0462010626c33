//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// system pushes the sample with three apps and two services, and beside it the API as a manifest of its own.
func (b bench) system() {
	must(os.CopyFS(filepath.Join(b.Folder, "board"), os.DirFS(filepath.Join(b.Root, "test/apps/board"))))
	must(b.Write("board/one.yml", `{name: one, origin: {exclude: [/web, /worker]}, configuration: {
  command: node api/server.js, services: [db, cache]}}`))
	must(b.Write("board/.epinioignore", "one.yml"))
	b.epinio("push", "board/epinio.yml")
	b.epinio("push", "board/one.yml")
	time.Sleep(6 * time.Second)
	all := inTurn(rounds, timing(func() {
		if output := b.epinio("push", "board/epinio.yml"); strings.Count(output, " unchanged ") != 3 {
			panic(output)
		}
	}), timing(func() {
		if output := b.epinio("push", "board/one.yml"); !strings.Contains(output, "Nothing has changed") {
			panic(output)
		}
	}))
	row("Push of three apps and two services, with nothing changed", all[0], "s", "one of them", all[1], 2)
}
