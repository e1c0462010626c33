//go:build linux

package main

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// plant writes files of 5 kB that compress by half.
func (b bench) plant(folder string, files int) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 2500)
	for i := range files {
		_, _ = random.Read(content)
		must(b.Write(fmt.Sprintf("%s/%d/%d.txt", folder, i/100, i), hex.EncodeToString(content)))
	}
}

func (b bench) bareUpload(claim string) float64 {
	pod := b.startPod(claim, true, "sleep 30")
	b.settleWith("tree")
	return timed(func() { b.run("sh", "-c", "tar -c tree | kubectl exec -i "+pod+" -- tar -x -C /volume") })
}

// firstUpload has no hashes from an earlier one.
func (b bench) firstUpload(app, folder string) upload {
	must(os.RemoveAll(filepath.Join(b.Folder, ".cache", "kubectl-epinio")))
	b.settleWith(folder)
	return b.upload(app, folder, atOnce)
}

func (b bench) trees() {
	b.plant("tree", 20_000)
	var firsts, edits uploads
	var tars series
	for i := range 21 { // no buildpack knows it yet, so its push ends right after the upload
		tars = append(tars, b.bareUpload(fmt.Sprint("tar", i)))
		firsts = append(firsts, b.firstUpload(fmt.Sprint("tree", i), "tree"))
	}
	tars, firsts = tars[1:], firsts[1:] // the first round only warms up
	must(b.Write("tree/index.html", "tree"))
	b.epinio("push", "-p", "tree")
	var tarsBesideEdits series
	for i := range 12 {
		tarsBesideEdits = append(tarsBesideEdits, b.bareUpload(fmt.Sprint("tar-beside-edit", i)))
		must(b.Write("tree/0/0.txt", fmt.Sprint(i)))
		settle()
		edits = append(edits, b.upload("tree", "tree", whenPodRuns))
	}
	sending, sent := func(u upload) float64 { return u.sending }, func(u upload) float64 { return u.kilobytes }
	row("One file edited among 20,000 (100 MB): bytes sent",
		edits.each(sent), "kB", "the first upload", firsts.each(sent), 0.01)
	const tar = "tar into `kubectl exec`"
	row("The same: our share", edits.each(upload.own), "s", tar, tarsBesideEdits, 0.5)
	row("First upload of that tree", firsts.each(sending), "s", tar, tars, 1)

	b.forest(firsts)

	proxy := b.proxy()
	defer proxy.Close()
	proxy.Uplink.SetLimit(100e6 / 8)
	must(os.Remove(filepath.Join(b.Folder, "tree", "index.html")))
	var ours, bare series
	for i := range 3 {
		ours = append(ours, b.firstUpload(fmt.Sprint("distant", i), "tree").sending)
		bare = append(bare, b.bareUpload(fmt.Sprint("tar-distant", i)))
	}
	row("First upload of the small tree at 100 Mbit/s", ours, "s", tar, bare, 1)
}

// commitAll makes a repository of a folder, without the gigabyte of objects that a status never reads.
const commitAll = `cd forest && git init -q && git ls-files -o | git update-index --add --info-only --stdin &&
	git update-ref HEAD $(git -c user.name=bench -c user.email=bench commit-tree -m all $(git write-tree --missing-ok))`

// forest has ten times the files of the tree, which had these first uploads.
func (b bench) forest(small uploads) {
	b.plant("forest/data", 200_000)
	must(b.Write("forest/server.js", fmt.Sprintf(nodeServer, "forest")))
	var large uploads
	for i := range 2 {
		large = append(large, b.firstUpload(fmt.Sprint("forest", i), "forest"))
	}
	must(b.Write("forest/package.json", `{"scripts": {"build": "rm -r data"}}`))
	large = append(large, b.firstUpload("forest", "forest"))
	row("First upload of ten times that tree, until the build begins", large.each(upload.whole),
		"s", "the small tree", small.each(upload.whole), 10)
	row("The same without the pod's start", large.each(upload.own), "s", "the small tree", small.each(upload.own), 12)
	row("The same: the client's memory", large.each(func(u upload) float64 { return u.megabytesOfMemory }),
		"MB", "the limit", exactly(300), 1)

	b.run("sh", "-c", commitAll)
	b.pushing("site")()
	settle()
	unchanged := func(folder string) func() float64 {
		return timing(func() {
			if output := b.epinio("push", "-p", folder); !strings.Contains(output, "Nothing has changed") {
				panic(output)
			}
		})
	}
	status := timing(func() { b.run("git", "-C", "forest", "status") })
	all := inTurn(8, unchanged("forest"), func() float64 { return 2*status() + unchanged("site")() })
	row("Push of that tree with nothing changed", all[0], "s", "twice `git status`, and a small tree's", all[1], 1)
}
