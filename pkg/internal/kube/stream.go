package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// A Container is one container of one pod. It is always named, because a mesh may have added others.
type Container struct{ Pod, Name string }

// Streams are the standard streams of a remote command.
type Streams = remotecommand.StreamOptions

// Exec runs a command in a container. A command that fails gives a fault.Exit.
func (c *Cluster) Exec(ctx context.Context, in Container, command []string, streams Streams) error {
	return c.stream(ctx, c.execURL(in, command, streams), streams, c.webSocketOrSPDY)
}

// ExecOverSPDY is Exec for many megabytes of input. An API server passes SPDY on as it is, but translates a WebSocket,
// which doubles the work of a transfer. Some gateways refuse SPDY, so the caller must be ready to use Exec.
func (c *Cluster) ExecOverSPDY(ctx context.Context, in Container, command []string, streams Streams) error {
	return c.stream(ctx, c.execURL(in, command, streams), streams, c.onlySPDY)
}

func (c *Cluster) execURL(in Container, command []string, streams Streams) *url.URL {
	return c.podRequest(in.Pod, "exec").VersionedParams(&corev1.PodExecOptions{
		Container: in.Name, Command: command,
		Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}, scheme.ParameterCodec).URL()
}

// Output runs a command in a container and returns what it printed.
func (c *Cluster) Output(ctx context.Context, in Container, command ...string) (string, error) {
	var stdout, stderr strings.Builder
	if err := c.Exec(ctx, in, command, Streams{Stdout: &stdout, Stderr: &stderr}); err != nil {
		//nolint:errorlint // the exit code is not the user's
		return "", fmt.Errorf("%v: %s", err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

// Attach connects to a container's main process.
func (c *Cluster) Attach(ctx context.Context, to Container, streams Streams) error {
	address := c.podRequest(to.Pod, "attach").VersionedParams(&corev1.PodAttachOptions{
		Container: to.Name,
		Stdin:     streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}, scheme.ParameterCodec).URL()
	return c.stream(ctx, address, streams, c.webSocketOrSPDY)
}

// A protocol is a way to carry streams to a pod.
type protocol func(*url.URL) (remotecommand.Executor, error)

func (c *Cluster) onlySPDY(address *url.URL) (remotecommand.Executor, error) {
	return remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
}

func (c *Cluster) webSocketOrSPDY(address *url.URL) (remotecommand.Executor, error) {
	modern, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	legacy, err := c.onlySPDY(address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(modern, legacy, webSocketRefused)
}

func (c *Cluster) stream(ctx context.Context, address *url.URL, streams Streams, over protocol) error {
	if inProcess, ok := c.source.(InProcess); ok {
		return inProcess.Stream(ctx, address, streams)
	}
	executor, err := over(address)
	if err != nil {
		return err
	}
	err = executor.StreamWithContext(ctx, streams)
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return fault.Exit(exit.Code)
	}
	return err
}

func (c *Cluster) podRequest(pod, subresource string) *rest.Request {
	return c.CoreV1().RESTClient().Post().Namespace(c.Namespace).Resource("pods").Name(pod).SubResource(subresource)
}

func webSocketRefused(err error) bool {
	return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
}

// A Forward describes local ports that lead to a pod.
type Forward struct {
	Pod       string
	Addresses []string
	Ports     []string // each [LOCAL:]REMOTE, as kubectl takes them
	// Ready is called once the ports listen.
	Ready func([]Port)
}

// A Port is one end-to-end pair of a Forward.
type Port = portforward.ForwardedPort

// Forward serves until the context ends, which is no error, or the pod is gone.
func (c *Cluster) Forward(ctx context.Context, f Forward) error {
	url := c.podRequest(f.Pod, "portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return err
	}
	modern, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.config)
	if err != nil {
		return err
	}
	legacy := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	dialer := portforward.NewFallbackDialerForStreaming(modern, legacy, webSocketRefused)

	ready := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx,
		dialer, f.Addresses, f.Ports, ready, io.Discard, io.Discard)
	if err != nil {
		return fault.Invalid.Errorf("%w", err).
			Advise("Give ports as [LOCAL:]REMOTE, and addresses as IP addresses or localhost.")
	}
	ended := make(chan error, 1)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case err := <-ended:
		return err
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return err
	}
	f.Ready(ports)
	return <-ended
}

// Tunnel forwards a free port of the loopback to a pod's, until the context ends. It returns the local address.
func (c *Cluster) Tunnel(ctx context.Context, pod, port string) (string, error) {
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- c.Forward(ctx, Forward{
			Pod: pod, Addresses: []string{"127.0.0.1"}, Ports: []string{":" + port},
			Ready: func(ports []Port) { ready <- fmt.Sprint("127.0.0.1:", ports[0].Local) },
		})
	}()
	select {
	case local := <-ready:
		return local, nil
	case err := <-ended:
		return "", cmp.Or(err, ctx.Err())
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
