// Kubectl-epinio takes source code to a running URL on any Kubernetes cluster.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	_ "github.com/epinio/kubectl-epinio/cmd/kubectl-epinio/internal/lategc" // saves each command about 10 ms
	"github.com/epinio/kubectl-epinio/pkg/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal lets a change be undone, and a second one ends the process
	os.Exit(cli.Run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
