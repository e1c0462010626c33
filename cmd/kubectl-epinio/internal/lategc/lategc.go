// Package lategc puts off the first garbage collection until the heap has 32 MB, which most commands never reach.
// It is a package of its own so that it runs before most others are initialized, which makes garbage too.
package lategc

import (
	"os"
	"runtime"
	"runtime/debug"
)

// latePercent moves the first collection, which comes at 4 MB for each 100.
const latePercent = 800

func init() {
	if os.Getenv("GOGC") == "" {
		delay()
	}
}

// delay lasts for one collection, so that a command with a large heap needs no more memory than usual.
func delay() {
	usual := debug.SetGCPercent(latePercent)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
