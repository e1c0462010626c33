//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// plant writes files of 5 kB that compress by half. No buildpack knows them, so a push ends right after its upload.
func (b bench) plant(folder string, files int) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 2500)
	for i := range files {
		_, _ = random.Read(content)
		must(b.Write(fmt.Sprintf("%s/%d/%d.txt", folder, i/100, i), hex.EncodeToString(content)))
	}
}

// An upload is what a push of a planted tree took.
type upload struct{ own, sending, kilobytes, megabytesOfMemory float64 }

func (b bench) upload(app, folder string) upload {
	command := b.Command(b.ctx, "kubectl", "epinio", "push", "-p", folder, "--name", app)
	var output []byte
	whole := timed(func() { output, _ = command.CombinedOutput() })
	match := regexp.MustCompile(`(?s)build pod \((\S+)\).*Uploaded .*?, (\S+) (\w)B \((\S+)\).*no buildpack`).FindStringSubmatch(string(output))
	if match == nil {
		panic(string(output))
	}
	pod, podErr := time.ParseDuration(match[1])
	size, sizeErr := strconv.ParseFloat(match[2], 64)
	sending, sendingErr := time.ParseDuration(match[4])
	must(errors.Join(podErr, sizeErr, sendingErr))
	return upload{
		own: whole - pod.Seconds(), sending: sending.Seconds(), kilobytes: size * map[string]float64{"k": 1, "M": 1e3, "G": 1e6}[match[3]],
		megabytesOfMemory: float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e3,
	}
}

func (b bench) trees() {
	b.plant("tree", 20_000)
	var firsts, edits []upload
	var tars []float64
	for i := range 3 {
		pod := b.startPod(fmt.Sprint("tar", i), true, "sleep 60")
		tars = append(tars, timed(func() { b.run("sh", "-c", "tar -c tree | kubectl exec -i "+pod+" -- tar -x -C /volume") }))
		app := fmt.Sprint("tree", i)
		firsts = append(firsts, b.upload(app, "tree"))
		must(b.Write("tree/0/0.txt", app))
		rest()
		edits = append(edits, b.upload(app, "tree"))
	}
	middle := func(all []upload, field func(upload) float64) float64 {
		var values []float64
		for _, u := range all {
			values = append(values, field(u))
		}
		return median(values)
	}
	own := func(u upload) float64 { return u.own }
	row("One file edited among 20,000 (100 MB): bytes sent", edits[0].kilobytes, "kB", "the first upload", firsts[0].kilobytes, 0.01)
	row("The same: all but the pod's start, up to the build", middle(edits, own), "s", "the limit", 1, 1)
	row("First upload of that tree", middle(firsts, func(u upload) float64 { return u.sending }), "s", "tar into `kubectl exec`", median(tars), 1)

	b.plant("forest", 200_000)
	large := b.upload("forest", "forest")
	row("Ten times that tree, once: all but the pod's start", large.own, "s", "the small tree", middle(firsts, own), 10)
	row("The same: the client's memory", large.megabytesOfMemory, "MB", "the limit", 300, 1)
}

func (b bench) listing() {
	b.epinio("push", "--name", "model", "--container-image-url", os.Getenv("REGISTRY_IN_CLUSTER")+"/plain-site:1", "-i", "0")
	for i := range 8 {
		b.epinio("app", "env", "set", "model", fmt.Sprint("RUN=", i))
	}
	few := b.requests("app", "list")
	secrets := b.CoreV1().Secrets(b.Namespace)
	model, err := secrets.List(b.ctx, metav1.ListOptions{LabelSelector: "owner=helm"})
	must(err)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range 499 {
		for _, revision := range model.Items {
			group.Go(func() error {
				_, err := secrets.Create(b.ctx, renamed(revision, fmt.Sprint("copy", i)), metav1.CreateOptions{})
				return err
			})
		}
	}
	must(group.Wait())
	if listed := strings.Count(b.epinio("app", "list", "-o", "name"), "\n"); listed != 500 || len(model.Items) != 10 {
		panic(fmt.Sprint(listed, " apps are listed"))
	}
	row("`app list`, 500 apps of 10 revisions", repeat(3, func() { b.epinio("app", "list") }), "s", "`helm list`", repeat(3, func() { b.run("helm", "list", "--max", "0") }), 1)
	row("The same: API calls", b.requests("app", "list"), "calls", "with one app", few, 1)
}

// requests counts a command's in the audit log.
func (b bench) requests(args ...string) float64 {
	count := func() int {
		time.Sleep(300 * time.Millisecond)
		log, err := os.ReadFile(os.Getenv("AUDIT_LOG"))
		must(err)
		return bytes.Count(log, []byte(`"namespace":"`+b.Namespace+`"`))
	}
	before := count()
	b.epinio(args...)
	return float64(count() - before)
}

// renamed copies one revision of the app "model".
func renamed(revision corev1.Secret, name string) *corev1.Secret {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(revision.Data["release"])))
	must(err)
	text, err := io.ReadAll(unzipped)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, writeErr := zipped.Write(bytes.ReplaceAll(text, []byte("model"), []byte(name)))
	must(errors.Join(err, writeErr, zipped.Close()))
	labels := map[string]string{}
	for key, value := range revision.Labels {
		labels[key] = strings.ReplaceAll(value, "model", name)
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: strings.ReplaceAll(revision.Name, "model", name), Labels: labels},
		Type:       revision.Type, Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed.Bytes())},
	}
}
