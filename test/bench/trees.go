//go:build linux

package main

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// plant writes files of 5 kB that compress by half.
func (b bench) plant(folder string, files int) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 2500)
	for i := range files {
		_, _ = random.Read(content)
		must(b.Write(fmt.Sprintf("%s/%d/%d.txt", folder, i/100, i), hex.EncodeToString(content)))
	}
}

// An upload is what a push took until its build began, in seconds, and what it cost.
type upload struct{ preparing, podStart, sending, kilobytes, megabytesOfMemory float64 }

func (u upload) own() float64   { return u.preparing + u.sending }
func (u upload) whole() float64 { return u.own() + u.podStart }

var uploaded = regexp.MustCompile(`^Uploaded .*, (\S+) (\w)B`)

// upload times a push by when its lines arrive.
func (b bench) upload(app, folder string) upload {
	settle()
	command := b.Command(b.ctx, "kubectl", "epinio", "push", "-p", folder, "--name", app)
	output, err := command.StderrPipe()
	last := time.Now()
	must(errors.Join(err, command.Start()))
	lap := func() float64 {
		began := last
		last = time.Now()
		return last.Sub(began).Seconds()
	}
	var u upload
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch line := lines.Text(); {
		case strings.HasPrefix(line, "Starting the build pod"):
			u.preparing = lap()
		case strings.HasPrefix(line, "Started the build pod"):
			u.podStart = lap()
		case uploaded.MatchString(line):
			match := uploaded.FindStringSubmatch(line)
			size, err := strconv.ParseFloat(match[1], 64)
			must(err)
			u.sending = lap()
			u.kilobytes = size * map[string]float64{"k": 1, "M": 1e3, "G": 1e6}[match[2]]
		}
	}
	if err := command.Wait(); u.podStart == 0 || u.sending == 0 {
		panic(fmt.Sprint("the push did not get through its upload: ", err))
	}
	u.megabytesOfMemory = float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e3
	return u
}

// settle keeps the disk's backlog and the last run's pods out of the next figure.
func settle() {
	time.Sleep(6 * time.Second)
	syscall.Sync()
}

func (b bench) bareUpload(claim string) float64 {
	pod := b.startPod(claim, true, "sleep 30")
	settle()
	return timed(func() { b.run("sh", "-c", "tar -c tree | kubectl exec -i "+pod+" -- tar -x -C /volume") })
}

func (b bench) trees() {
	b.plant("tree", 20_000)
	must(b.Write("tree/index.html", "tree"))
	var firsts, edits []upload
	var tars []float64
	for i := range 3 {
		tars = append(tars, b.bareUpload(fmt.Sprint("tar", i)))
		app := fmt.Sprint("tree", i)
		firsts = append(firsts, b.upload(app, "tree"))
		must(b.Write("tree/0/0.txt", app))
		edits = append(edits, b.upload(app, "tree"))
	}
	middle := func(all []upload, field func(upload) float64) float64 {
		var values []float64
		for _, u := range all {
			values = append(values, field(u))
		}
		return median(values)
	}
	preparing, sending := func(u upload) float64 { return u.preparing }, func(u upload) float64 { return u.sending }
	row("One file edited among 20,000 (100 MB): bytes sent",
		edits[0].kilobytes, "kB", "the first upload", firsts[0].kilobytes, 0.01)
	row(fmt.Sprintf("The same: our share, of which %.2f s before the Job", middle(edits, preparing)),
		middle(edits, upload.own), "s", "the limit", 1, 1)
	row("First upload of that tree", middle(firsts, sending), "s", "tar into `kubectl exec`", median(tars), 1)

	b.plant("forest", 200_000) // no buildpack knows it, so its push ends right after the upload
	large := b.upload("forest", "forest")
	row("Ten times that tree, once: until the build begins", large.whole(),
		"s", "the small tree", middle(firsts, upload.whole), 10)
	row("The same without the pod's start, which hides the packing of only the small tree",
		large.own(), "s", "the small tree", middle(firsts, upload.own), 0)
	row("The same: the client's memory", large.megabytesOfMemory, "MB", "the limit", 300, 1)

	proxy := b.proxy()
	defer proxy.Close()
	proxy.Uplink.SetLimit(100e6 / 8)
	row("First upload of the small tree at 100 Mbit/s, once", b.upload("distant", "tree").sending,
		"s", "tar into `kubectl exec`", b.bareUpload("tar-distant"), 1)
}
