// Images assembles the test cluster's images from the layers that layers.sh caches, and pushes them.
//
//	images push -registry HOST -layers DIR -sources DIR -serve FILE [-catalog | -demo]  prints each image's name
//	images htpasswd USER PASSWORD                                        prints a login for a registry
//	images refuse ADDRESS STATUS                                         serves a registry that refuses
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "htpasswd":
		hash, err := bcrypt.GenerateFromPassword([]byte(args[2]), bcrypt.MinCost)
		fmt.Printf("%s:%s\n", args[1], hash)
		return err
	case len(args) == 3 && args[0] == "refuse":
		return refuse(args[1], args[2])
	case len(args) > 0 && args[0] == "push":
		return push(args[1:])
	default:
		return errors.New("usage: images push FLAGS | images htpasswd USER PASSWORD | images refuse ADDRESS STATUS")
	}
}

func push(args []string) error {
	var w workshop
	flags := flag.NewFlagSet("push", flag.ExitOnError)
	flags.StringVar(&w.registry, "registry", "", "host and port to push to")
	flags.StringVar(&w.layers, "layers", "", "folder of the cached layers")
	flags.StringVar(&w.sources, "sources", "", "folder of the buildpacks and entrypoints")
	catalog := flags.Bool("catalog", false, "push only the servers that make test-catalog needs")
	flags.BoolVar(&w.demo, "demo", false, "push only what make demo needs")
	flags.StringVar(&w.serve, "serve", "", "the static file server's binary")
	if err := flags.Parse(args); err != nil {
		return err
	}
	choose := w.recipes
	if *catalog {
		choose = w.catalogServers
	}
	recipes, err := choose()
	if err != nil {
		return err
	}
	for _, recipe := range recipes {
		tag, err := name.NewTag(w.registry + "/" + recipe.name)
		if err != nil {
			return err
		}
		image, err := w.assemble(recipe)
		if err != nil {
			return fmt.Errorf("assembling %s: %w", tag, err)
		}
		if err := remote.Write(tag, image); err != nil {
			return err
		}
		fmt.Println(tag)
	}
	return nil
}
