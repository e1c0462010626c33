//go:build linux

// Bench measures the plugin on the test cluster. Each figure is a mean, beside a reference from the same run.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"time"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

// A bench is one group of rows, in a namespace of its own.
type bench struct {
	*testbed.User
	ctx context.Context
}

func main() {
	rows := flag.String("rows", "",
		"the groups to run, of: start, push, env, first, far, dev, crowd, list, data, system, dockerfile, tree")
	flag.Parse()
	cluster, err := testbed.Connect()
	must(err)
	fmt.Printf("| Work | Measured | Reference | Ratio | Target | Missed |\n|---|---|---|---|---|---|\n")
	for _, group := range []struct {
		name string
		run  func(bench)
	}{
		{"start", bench.startUp}, {"push", bench.pushes}, {"env", bench.variables}, {"first", bench.firstPushes},
		{"far", bench.farAway}, {"dev", bench.dev}, {"crowd", bench.crowd}, {"list", bench.listing},
		{"data", bench.data}, {"system", bench.system}, {"dockerfile", bench.dockerfile},
		{"tree", bench.trees}, // last, since its volumes take minutes to delete
	} {
		if regexp.MustCompile(*rows).MatchString(group.name) {
			log.Printf("measuring the group %s", group.name)
			run(cluster, group.run)
		}
	}
}

func run(cluster *testbed.Cluster, group func(bench)) {
	settle()
	ctx, cancel := context.WithTimeout(context.Background(), 45*time.Minute)
	defer cancel()
	user, err := cluster.NewUser(ctx, "bench")
	must(err)
	defer user.Leave()
	group(bench{user, ctx})
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func (b bench) run(program string, args ...string) string {
	output, err := b.Run(b.ctx, program, args...)
	must(err)
	return output
}

func (b bench) epinio(args ...string) string {
	return b.run("kubectl", append([]string{"epinio"}, args...)...)
}

// proxy sends the user's requests through one from now on.
func (b bench) proxy() *testbed.Proxy {
	proxy, err := b.NewProxy()
	must(err)
	must(b.WriteKubeconfig(b.Kubeconfig, "dev", b.Namespace, proxy.Redirect))
	return proxy
}
