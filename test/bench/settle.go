//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"syscall"
	"time"
)

// settle keeps what earlier work has left to do out of the next figure: the disk's backlog, and the removal of pods and
// volumes. The kubelet takes up to two seconds to begin that.
func settle() {
	syscall.Sync()
	time.Sleep(2 * time.Second)
	for range 600 {
		if idleShare(time.Second) > 0.6 { // a cluster at rest takes about a fifth of two cores
			return
		}
	}
	log.Print("the machine is still busy after ten minutes, so the next figure is in doubt")
}

// settleWith also reads a folder. A VM may drop files from memory that were idle for a minute, and so would have the
// slower work wait for the disk too.
func (b bench) settleWith(folder string) {
	settle()
	b.run("sh", "-c", `find "$0" -type f -print0 | xargs -0 -P 8 cat >/dev/null`, folder)
}

// idleShare watches the processors for a while. One that waits for the disk is not idle.
func idleShare(duration time.Duration) float64 {
	idleBefore, allBefore := processorTicks()
	time.Sleep(duration)
	idle, all := processorTicks()
	return (idle - idleBefore) / (all - allBefore)
}

func processorTicks() (idle, all float64) {
	stat, err := os.ReadFile("/proc/stat")
	must(err)
	var user, nice, system, disk, interrupts, softInterrupts, stolen float64
	_, err = fmt.Sscanf(string(stat), "cpu %f %f %f %f %f %f %f %f",
		&user, &nice, &system, &idle, &disk, &interrupts, &softInterrupts, &stolen)
	must(err)
	return idle, user + nice + system + idle + disk + interrupts + softInterrupts + stolen
}
