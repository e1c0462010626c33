package main

import (
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// A server stands in for an official image, under the name that a mirror gives it. It has the real program,
// and the image's documented variables, paths and uid. Like the original, it names no user.
type server struct {
	image, layer, account, home, command string
	env                                  []string
}

var (
	postgres = server{"library/postgres:18", "postgres", "postgres", "/var/lib/postgresql", "postgres", []string{
		"PGDATA=/var/lib/postgresql/18/docker",
	}}
	valkey   = server{"valkey/valkey:9", "valkey", "valkey", "/data", "valkey-server", nil}
	mariadb  = server{"library/mariadb:12.3", "mariadb", "mysql", "/var/lib/mysql", "mariadbd", nil}
	rabbitmq = server{
		"library/rabbitmq:4.3", "rabbitmq", "rabbitmq", "/var/lib/rabbitmq", "rabbitmq-server", []string{"LANG=C.UTF-8"},
	}
	mongo = server{"library/mongo:8.0", "mongo", "mongodb", "/data/db", "mongod", nil}
)

func (w *workshop) servers(all ...server) ([]recipe, error) {
	var recipes []recipe
	for _, s := range all {
		entrypoint, err := os.ReadFile(filepath.Join(w.sources, "entrypoints", s.layer+".sh"))
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, recipe{
			name: s.image, layers: []string{"libc", "busybox", "gnu", s.layer},
			files: []file{
				{path: "usr/local/bin/docker-entrypoint.sh", text: string(entrypoint), mode: 0o755},
				{path: "etc/passwd", mode: 0o644, text: fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:999:999::%s:/bin/sh\n",
					s.account, s.home)},
				{path: "etc/group", mode: 0o644, text: fmt.Sprintf("root:x:0:\n%s:x:999:\n", s.account)},
			},
			config: v1.Config{Entrypoint: []string{"docker-entrypoint.sh"}, Cmd: []string{
				s.command,
			}, Env: append(s.env, path+":/usr/sbin:/opt/server/bin")},
		})
	}
	return recipes, nil
}

func (w *workshop) catalogServers() ([]recipe, error) {
	recipes, err := w.servers(mariadb, rabbitmq, mongo)
	if err != nil {
		return nil, err
	}
	// The official image makes its first user with mongosh, which is not to be had.
	setup, err := os.ReadFile(filepath.Join(w.layers, "mongo-setup", "mongosetup"))
	last := &recipes[len(recipes)-1]
	last.files = append(last.files, file{path: "usr/local/bin/mongosetup", text: string(setup), mode: 0o755})
	return recipes, err
}
