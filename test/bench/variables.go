//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// variables gives the verdict on our share alone. Some rollouts lose a second in the kubelet, and that hides a tenth
// of a second in the whole command.
func (b bench) variables() {
	b.pushing("site")()
	image := b.floor("bare", true)
	var commands series
	all := swept(8, func() float64 {
		command, rollout := b.setVariable("site")
		commands = append(commands, command)
		return command - rollout
	}, timing(func() { b.bareRollout("bare", image, false) }))
	row("`app env set`, to the command's end", commands, "s", "a bare rollout", all[1], 0)
	row("The same: our share", all[0], "s", "a bare rollout", all[1], 0.3)
}

// setVariable returns the seconds of the command, and those of the rollout in it.
func (b bench) setVariable(app string) (command, rollout float64) {
	deployments := b.AppsV1().Deployments(b.Namespace)
	before, err := deployments.Get(b.ctx, app, metav1.GetOptions{})
	must(err)
	options := named(app)
	options.ResourceVersion = before.ResourceVersion
	watcher, err := deployments.Watch(b.ctx, options)
	var watching sync.WaitGroup
	watching.Go(func() {
		var patched time.Time
		until(watcher, err, func(d *appsv1.Deployment) bool {
			if patched.IsZero() && d.Generation > before.Generation {
				patched = time.Now()
			}
			return rolledOut(d, before.Generation+1)
		})
		rollout = time.Since(patched).Seconds()
	})
	command = timed(func() { b.epinio("app", "env", "set", app, fmt.Sprint("RUN=", rand.Int())) })
	watching.Wait()
	return command, rollout
}
