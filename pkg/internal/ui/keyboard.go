package ui

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// A Keyboard is a terminal's input for a remote command. It is put in raw mode only when it is first read, so that
// until the command has started, messages keep their shape and Ctrl-C ends the wait.
type Keyboard struct {
	file   *os.File
	start  sync.Once
	before *term.State
}

// NewKeyboard takes a stream that IsTerminal.
func NewKeyboard(in io.Reader) *Keyboard { return &Keyboard{file: in.(*os.File)} }

func (k *Keyboard) Read(buffer []byte) (int, error) {
	k.start.Do(func() { k.before, _ = term.MakeRaw(int(k.file.Fd())) }) // without it, whole lines still get through
	return k.file.Read(buffer)
}

// Restore puts the terminal back as it was.
func (k *Keyboard) Restore() {
	k.start.Do(func() {}) // a late first read must leave it alone
	if k.before != nil {
		_ = term.Restore(int(k.file.Fd()), k.before)
	}
}
