//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (b bench) listing() {
	b.epinio("push", "--name", "model", "--container-image-url",
		os.Getenv("REGISTRY_IN_CLUSTER")+"/plain-site:1", "-i", "0")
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
	all := inTurn(3, timing(func() { b.epinio("app", "list") }), timing(func() { b.run("helm", "list", "--max", "0") }))
	row("`app list`, 500 apps of 10 revisions", all[0], "s", "`helm list`", all[1], 1)
	row("The same: API calls, paging aside", exactly(b.requests("app", "list")), "calls", "with one app", exactly(few), 1)
}

// requests counts a command's in the audit log, apart from those for further pages of a list.
func (b bench) requests(args ...string) float64 {
	count := func() int {
		time.Sleep(300 * time.Millisecond)
		log, err := os.ReadFile(os.Getenv("AUDIT_LOG"))
		must(err)
		calls := 0
		for event := range bytes.Lines(log) {
			if bytes.Contains(event, []byte(`"namespace":"`+b.Namespace+`"`)) && !bytes.Contains(event, []byte("continue=")) {
				calls++
			}
		}
		return calls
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
