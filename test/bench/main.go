//go:build linux

// Bench measures the plugin on the test cluster. Each figure is a median, beside a reference from the same run.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"slices"
	"time"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

// A bench is one group of rows, in a namespace of its own.
type bench struct {
	*testbed.User
	ctx context.Context
}

func main() {
	rows := flag.String("rows", "", "the groups to run, of: push, tree, list, start, crowd, data, system, dockerfile")
	flag.Parse()
	cluster, err := testbed.Connect()
	must(err)
	fmt.Printf("| Work | Measured | Reference | Ratio | Target | Holds |\n|---|---|---|---|---|---|\n")
	for _, group := range []struct {
		name string
		run  func(bench)
	}{
		{"start", bench.startUp}, {"push", bench.pushes}, {"tree", bench.trees}, {"crowd", bench.crowd},
		{"list", bench.listing}, {"data", bench.data}, {"system", bench.system}, {"dockerfile", bench.dockerfile},
	} {
		if regexp.MustCompile(*rows).MatchString(group.name) {
			run(cluster, group.run)
		}
	}
}

func run(cluster *testbed.Cluster, group func(bench)) {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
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

func timed(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

func mean(samples []float64) (result float64) {
	for _, sample := range samples {
		result += sample / float64(len(samples))
	}
	return result
}

// repeat returns the median time of some work.
func repeat(times int, work func()) float64 {
	samples := make([]float64, times)
	for i := range samples {
		samples[i] = timed(work)
	}
	return median(samples)
}

// row prints a figure whose ratio to its reference should be at most target. Zero means that there is no target.
func row(work string, measured float64, unit, against string, reference, target float64) {
	verdict := " | "
	if ratio := measured / reference; target > 0 {
		verdict = fmt.Sprintf("%g | %s", target, map[bool]string{true: "yes", false: "**no**"}[ratio <= target])
	}
	fmt.Printf("| %s | %s %s | %s: %s %s | %.3g | %s |\n", work, figure(measured),
		unit, against, figure(reference), unit, measured/reference, verdict)
}

func figure(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}
