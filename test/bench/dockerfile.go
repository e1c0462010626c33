//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The slow step shows a cache that is not used.
const siteDockerfile = `FROM plain-site:1 AS build
RUN sleep 5 && head -c 5000000 /dev/urandom >/built
FROM plain-site:1
RUN echo ready >/prepared
COPY --from=build --chown=1002:1000 /built /built
USER 1002
COPY index.html /site/
`

// dockerfile compares a push with Kaniko alone, in one container with its cache on a volume, and then one rollout.
func (b bench) dockerfile() {
	baseline := []byte(`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}`)
	_, err := b.CoreV1().Namespaces().Patch(b.ctx, b.Namespace, types.MergePatchType, baseline, metav1.PatchOptions{})
	must(err)
	registry := os.Getenv("REGISTRY_IN_CLUSTER")
	file := strings.ReplaceAll(siteDockerfile, "FROM ", "FROM "+registry+"/")
	must(b.Write("site/Dockerfile", file))
	push := func() { b.epinio("push", "-p", "site", "--build-mode", "dockerfile") }
	bare := func(first bool) {
		repository := registry + "/" + b.Namespace + "/bare"
		pod := b.start("bare", first, corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: registry + "/martizih/kaniko:v1.28.3-debug",
			Env: []corev1.EnvVar{{Name: "FILE", Value: file}},
			Command: []string{"sh", "-c", fmt.Sprintf(`cd /volume && mkdir -p source && echo "$FILE" >source/Dockerfile &&
				hostname >source/index.html && exec executor --context /volume/source --insecure-registry %s --destination %s \
				--cache --cache-repo oci:/volume/cache --compressed-caching=false`, registry, repository)},
		}}})
		b.bareRollout("bare", repository+"@"+b.digestInLog(pod), first)
	}

	bare(true)
	b.edit("site", push)
	all := jittered(rounds, func() float64 { return b.edit("site", push) }, timing(func() { bare(false) }))
	row("Push of a Dockerfile after an edit, until served", all[0], "s", "a bare Kaniko pod and one rollout", all[1], 1.3)
}
