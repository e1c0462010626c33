//go:build cluster

package faults

import (
	"fmt"
	"net/http"
	"os"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A fault strikes a running command.
type fault struct {
	name       string
	onlyPushes bool
	strike     func(*team, *os.Process)
}

var faults = []fault{
	{"SIGKILL", false, func(_ *team, p *os.Process) { _ = p.Kill() }},
	{"Ctrl-C", false, func(_ *team, p *os.Process) { _ = p.Signal(os.Interrupt) }},
	{"cut", false, func(t *team, _ *os.Process) { t.proxy.Cut() }},
	{"stall", false, func(t *team, _ *os.Process) { t.proxy.Stall(4 * time.Second) }},
	{"429", false, func(t *team, _ *os.Process) { t.answer(http.StatusTooManyRequests) }},
	{"503", false, func(t *team, _ *os.Process) { t.answer(http.StatusServiceUnavailable) }},
	{"expired watches", false, func(t *team, _ *os.Process) { t.proxy.ExpireWatches.Store(true); t.proxy.Cut() }},
	{"sleep", true, (*team).sleep},
	{"no WebSockets", true, func(t *team, _ *os.Process) { t.proxy.NoWebSockets.Store(true); t.proxy.Cut() }},
	{"build pod deleted", true, func(t *team, _ *os.Process) { t.deletePods("staging") }},
	{"registry restarted", true, func(t *team, _ *os.Process) { t.deletePods("registry") }},
}

func (t *team) answer(status int32) {
	t.proxy.Status.Store(status)
	time.Sleep(2 * time.Second)
	t.proxy.Status.Store(0)
}

func (t *team) deletePods(component string) {
	t.must(t.CoreV1().Pods(t.Namespace).DeleteCollection(t.t.Context(), metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: "app.kubernetes.io/component=" + component}))
}

// sleep closes the laptop's lid while a colleague changes the app.
// What they were told is done must outlast the waking client.
func (t *team) sleep(p *os.Process) {
	_ = p.Signal(syscall.SIGSTOP)
	value := fmt.Sprint(t.random.Uint32())
	t.epinio("app", "env", "set", "site", "COLLEAGUE="+value)
	_ = p.Signal(syscall.SIGCONT)
	t.afterwards = func() { t.wantVariable("COLLEAGUE", value) }
}
