package main

import (
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const path = "PATH=/usr/local/bin:/usr/bin:/bin"

func (w *workshop) recipes() ([]recipe, error) {
	serve, err := os.ReadFile(w.serve)
	if err != nil {
		return nil, err
	}
	server := file{path: "opt/serve", text: string(serve), mode: 0o755}
	buildpacks, err := w.buildpackFiles()
	if err != nil {
		return nil, err
	}
	buildpacks = append(buildpacks, server)

	recipes := []recipe{
		{name: "pause:1", layers: []string{"busybox"}, config: v1.Config{
			User: "65535", Entrypoint: []string{"/bin/sleep", "2147483647"},
		}},
		{name: "busybox:1", layers: []string{"busybox"}, config: v1.Config{Env: []string{path}}},
		{name: "library/busybox:1.37", layers: []string{"busybox"}, config: v1.Config{Env: []string{path}}},
		{name: "library/busybox:1.37-musl", layers: []string{"busybox"}, config: v1.Config{Env: []string{path}}},
		{name: "alpine/socat:1.8.0.3", layers: []string{"libc", "busybox", "socat"}, config: v1.Config{
			Env: []string{path}, Entrypoint: []string{"socat"},
		}},
		// A stand-in for the distribution image, under the name that a mirror gives it.
		{name: "library/registry:3", layers: []string{"libc", "busybox", "registry"}, config: v1.Config{Env: []string{path}}},
		// An image that no buildpack made. Like most, it runs as root.
		{
			name: "plain-site:1", layers: []string{"busybox"},
			files:  []file{server, {path: "site/index.html", text: "a plain image\n", mode: 0o644}},
			config: v1.Config{Env: []string{path}, Entrypoint: []string{"/opt/serve", "/site"}},
		},
	}
	wanted, runtimes := families, []string{"go", "node"}
	if w.demo {
		wanted, runtimes = families[:1], nil
	}
	for _, f := range wanted {
		run := f.runImage()
		builder, err := f.builder(w.registry+"/"+run.name, runtimes, buildpacks)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, run, builder)
	}
	if w.demo {
		return recipes, nil
	}
	recipes = append(recipes, recipe{name: "martizih/kaniko:v1.28.3-debug", layers: []string{"kaniko"}, config: v1.Config{
		Entrypoint: []string{"/kaniko/executor"}, WorkingDir: "/workspace", Volumes: map[string]struct{}{"/busybox": {}},
		Env: []string{
			"PATH=/usr/local/bin:/kaniko:/busybox", "HOME=/root", "USER=root",
			"SSL_CERT_DIR=/kaniko/ssl/certs", "DOCKER_CONFIG=/kaniko/.docker/",
		},
	}})
	servers, err := w.servers(postgres, valkey)
	return append(recipes, servers...), err
}
