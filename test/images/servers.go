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
	image, entrypoint, account, home, command string
	layers, env                               []string
	// volume is the folder that the image declares as one. A runtime mounts an empty one there, unless the pod does.
	volume string
}

var (
	postgres = server{
		image: "library/postgres:18", entrypoint: "postgres", account: "postgres", home: "/var/lib/postgresql",
		command: "postgres", layers: []string{"postgres"}, env: []string{"PGDATA=/var/lib/postgresql/18/docker"},
	}
	postgres17 = server{
		image: "library/postgres:17", entrypoint: "postgres", account: "postgres", home: "/var/lib/postgresql",
		command: "postgres", layers: []string{"postgres17"}, env: []string{"PGDATA=/var/lib/postgresql/data"},
		volume: "/var/lib/postgresql/data",
	}
	valkey = server{
		image: "valkey/valkey:9", entrypoint: "valkey", account: "valkey", home: "/data", command: "valkey-server",
		layers: []string{"valkey"},
	}
	mariadb = server{
		image: "library/mariadb:12.3", entrypoint: "mariadb", account: "mysql", home: "/var/lib/mysql", command: "mariadbd",
		layers: []string{"mariadb"},
	}
	rabbitmq = server{
		image: "library/rabbitmq:4.3", entrypoint: "rabbitmq", account: "rabbitmq", home: "/var/lib/rabbitmq",
		command: "rabbitmq-server", layers: []string{"rabbitmq"}, env: []string{"LANG=C.UTF-8"},
	}
	mongo = server{
		image: "library/mongo:8.0", entrypoint: "mongo", account: "mongodb", home: "/data/db", command: "mongod",
		layers: []string{"mongo", "node", "mongosh"},
	}
)

const serverPath = path + ":/usr/sbin:/opt/server/bin"

func accounts(name, home string, id int) []file {
	users := fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:%d:%[2]d::%s:/bin/sh\n", name, id, home)
	return []file{
		{path: "etc/passwd", mode: 0o644, text: users},
		{path: "etc/group", mode: 0o644, text: fmt.Sprintf("root:x:0:\n%s:x:%d:\n", name, id)},
	}
}

func (w *workshop) servers(all ...server) ([]recipe, error) {
	var recipes []recipe
	for _, s := range all {
		entrypoint, err := os.ReadFile(filepath.Join(w.sources, "entrypoints", s.entrypoint+".sh"))
		if err != nil {
			return nil, err
		}
		config := v1.Config{
			Entrypoint: []string{"docker-entrypoint.sh"}, Cmd: []string{s.command}, Env: append(s.env, serverPath),
		}
		if s.volume != "" {
			config.Volumes = map[string]struct{}{s.volume: {}}
		}
		recipes = append(recipes, recipe{
			name: s.image, layers: append([]string{"libc", "busybox", "gnu"}, s.layers...), config: config,
			files: append(accounts(s.account, s.home, 999),
				file{path: "usr/local/bin/docker-entrypoint.sh", text: string(entrypoint), mode: 0o755}),
		})
	}
	return recipes, nil
}

func (w *workshop) catalogServers() ([]recipe, error) {
	recipes, err := w.servers(mariadb, rabbitmq, mongo, postgres17)
	withPath := v1.Config{Env: []string{serverPath}}
	return append(recipes,
		// Like rclone's own image, this has only BusyBox besides.
		recipe{name: "rclone/rclone:1.73", layers: []string{"libc", "busybox", "rclone"}, config: withPath},
		recipe{name: "seaweedfs:4", layers: []string{"libc", "busybox", "seaweedfs"}, config: withPath},
		recipe{name: "cloudnative-pg/cloudnative-pg:1.30.2", layers: []string{"cnpg"}},
		recipe{
			name: "cloudnative-pg/postgresql:18", layers: []string{"libc", "busybox", "gnu", "postgres"},
			files: accounts("postgres", "/var/lib/postgresql", 26), config: withPath,
		},
	), err
}
