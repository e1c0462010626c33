// Package urlcheck finds out whether an app's URLs lead to it from this machine.
//
// An answer alone does not tell: an ingress answers for hosts that it does not know yet, and an app may answer 404
// itself. So an answer is compared with the one for a host that nobody has, and in doubt with the app's own.
package urlcheck

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// An Outcome is what came of checking one URL.
type Outcome int

// The outcomes.
const (
	Answered  Outcome = iota
	Unchecked         // this machine cannot tell
	Misled            // something else answers, though a controller has taken the route up
	Refused           // no controller serves the route
)

// A Verdict is about one URL. Reason is empty if it has answered.
type Verdict struct {
	URL     string
	Outcome Outcome
	Reason  string
}

// A Check is about one app, whose pods are ready.
type Check struct {
	Cluster      *kube.Cluster
	App          string
	Objects      []*unstructured.Unstructured
	HasInstances bool
	// Patience is how long the ingress may take. IsNew is true if it has to learn of a route.
	Patience time.Duration
	IsNew    bool
}

// ingressLag is waited out for a new route where the ingress's answer cannot be told from the app's.
const ingressLag = 2 * time.Second

// Run returns a verdict on each URL, in order.
func (c Check) Run(ctx context.Context, urls []string) []Verdict {
	verdicts := make([]Verdict, len(urls))
	var all sync.WaitGroup
	for i, address := range urls {
		all.Go(func() {
			outcome, reason := c.check(ctx, address)
			verdicts[i] = Verdict{address, outcome, reason}
		})
	}
	all.Wait()
	return verdicts
}

func (c Check) check(ctx context.Context, address string) (Outcome, string) {
	target, err := url.Parse(address)
	if err != nil {
		return Unchecked, err.Error()
	}
	status := func() routes.Status { return routes.StatusOf(ctx, c.Cluster, c.Objects, target.Hostname()) }
	outcome, reason := c.await(ctx, target, status)
	if outcome == Answered || ctx.Err() != nil {
		return outcome, reason
	}
	switch found := status(); {
	case found.Refusal != "":
		return Refused, found.Refusal
	case outcome == Misled && !found.Accepted:
		return Refused, reason + ", and no ingress controller has taken its route up"
	default:
		return outcome, reason
	}
}

func (c Check) await(ctx context.Context, target *url.URL, status func() routes.Status) (Outcome, string) {
	if !c.HasInstances {
		return Unchecked, "the app has no web instance"
	}
	if strings.Contains(target.Host, "*") {
		return Unchecked, "it is a wildcard"
	}
	transport := cmp.Or(c.Cluster.IngressTransport(), network)
	own := sync.OnceValue(func() int { return c.ownStatus(ctx, target) })
	began := time.Now()
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		got, err := get(ctx, transport, target, target.Host)
		if err != nil {
			return Unchecked, explain(err)
		}
		forNobody, _ := get(ctx, transport, target, "no-such-app.invalid")
		outcome, reason := judge(got, forNobody, own)
		patience := c.Patience
		if outcome == Unchecked && !c.IsNew {
			patience = 0
		} else if outcome == Unchecked {
			patience = ingressLag
		}
		if outcome == Answered || time.Since(began) >= patience || pause == time.Second && status().Refusal != "" {
			return outcome, reason
		}
		kube.Pause(ctx, pause)
	}
}

// judge compares the answer for a URL with that for an unknown host, and asks the app itself only if it has to.
func judge(got, forNobody answer, own func() int) (Outcome, string) {
	fromProxy := slices.Contains([]int{
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}, got.status)
	switch {
	case got != forNobody && (!fromProxy || own() == got.status):
		return Answered, ""
	case !fromProxy && got.status != http.StatusNotFound, own() == got.status:
		return Unchecked, fmt.Sprintf("it answers %d, as it does for any host", got.status)
	case own() == 0:
		return Unchecked, fmt.Sprintf("it answers %d, which may not be the app's answer", got.status)
	default:
		return Misled, fmt.Sprintf("it answers %d where the app itself answers %d", got.status, own())
	}
}

// ownStatus asks one of the app's pods, past the ingress. It returns 0 if it cannot.
func (c Check) ownStatus(ctx context.Context, target *url.URL) int {
	if c.Cluster.IngressTransport() != nil { // a cluster in this process has no ports
		return 0
	}
	ctx, closeTunnel := context.WithTimeout(ctx, 2*answerLimit)
	defer closeTunnel()
	pods, err := c.Cluster.CoreV1().Pods(c.Cluster.Namespace).List(ctx, names.Application.Of(c.App))
	if err != nil {
		return 0
	}
	for _, pod := range pods.Items {
		port := webPort(&pod)
		if port == "" || !podstatus.Ready(&pod) || view.ProcessOf(&pod) != appspec.Web {
			continue
		}
		local, err := c.Cluster.Tunnel(ctx, pod.Name, port)
		if err != nil {
			return 0
		}
		direct := &http.Transport{DisableKeepAlives: true}
		got, _ := get(ctx, direct, &url.URL{Scheme: "http", Host: local, Path: target.Path}, target.Host)
		return got.status
	}
	return 0
}

func webPort(pod *corev1.Pod) string {
	container := podstatus.MainContainer(pod)
	if len(container.Ports) > 0 {
		return strconv.Itoa(int(container.Ports[0].ContainerPort))
	}
	if i := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "PORT" }); i >= 0 {
		return container.Env[i].Value
	}
	return ""
}
