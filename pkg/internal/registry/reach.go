package registry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

// A Remote is an image as this machine reaches it.
type Remote struct {
	Reference name.Reference
	Options   []remote.Option
}

// Reach opens the way to an app's image. For the built-in registry that is a port-forward, which ends with the context.
func Reach(
	ctx context.Context, cluster *kube.Cluster, image appspec.Image, platform settings.Settings,
) (Remote, error) {
	address := cmp.Or(image.Pushed, image.Reference)
	host := HostOfImage(address)
	login, err := FindLogin(ctx, cluster, host, image.PullSecret, platform)
	if err != nil {
		return Remote{}, err
	}
	builtin := IsBuiltin(address, cluster.Namespace)
	if builtin && cluster.RegistryTransport() == nil {
		local, err := tunnel(ctx, cluster)
		if err != nil {
			return Remote{}, err
		}
		login.tunnels = map[string]string{host: local}
	} else if image.PlainHTTP && !builtin {
		local, err := advertised(ctx, cluster)
		if err != nil {
			return Remote{}, err
		}
		if local.Pods == host && local.Host != "" { // k3d's has another name and port on this machine
			login.tunnels = map[string]string{withPort(host): withPort(local.Host)}
		}
	}
	var options []name.Option
	if builtin || image.PlainHTTP {
		options = append(options, name.Insecure)
	}
	reference, err := name.ParseReference(address, options...)
	if err != nil {
		return Remote{}, err
	}
	found := Remote{reference, login.Options(ctx)}
	if image.Architecture != "" {
		found.Options = append(found.Options, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: image.Architecture}))
	}
	return found, nil
}

func withPort(host string) string {
	if strings.Contains(host, ":") {
		return host
	}
	return host + ":80"
}

// Image reads the manifest. Layers are streamed when they are asked for.
func (r Remote) Image() (v1.Image, error) {
	image, err := remote.Image(r.Reference, r.Options...)
	if err != nil {
		return nil, r.Explain(err)
	}
	return image, nil
}

// Explain keeps a registry's failure from being blamed on the cluster.
func (r Remote) Explain(err error) error {
	if err == nil || fault.Is(err, fault.Interrupted) {
		return err
	}
	return fault.Failed.Errorf("registry %s: %w", r.Reference.Context().RegistryStr(), err).
		Advise(
			"This command needs to reach that registry from this machine, with the app's registry Secret or your Docker login.")
}

// Copy writes an image to this address, and returns its digest, which stays the same.
func (r Remote) Copy(image v1.Image) (string, error) {
	if err := remote.Write(r.Reference, image, r.Options...); err != nil {
		return "", r.Explain(err)
	}
	digest, err := image.Digest()
	return digest.String(), err
}

func tunnel(ctx context.Context, cluster *kube.Cluster) (string, error) {
	container, running, err := builtinPod(ctx, cluster)
	if err != nil {
		return "", err
	}
	if !running {
		return "", fault.Failed.Errorf("the built-in registry is not running").
			Advise("See why: kubectl describe deployment %s", builtinName)
	}
	return cluster.Tunnel(ctx, container.Pod, strconv.Itoa(builtinPort))
}

// Open reads an app's image from this machine. Its layers can be read for as long as the context lasts.
func Open(ctx context.Context, cluster *kube.Cluster, image appspec.Image) (v1.Image, error) {
	platform, err := settingstore.Load(ctx, cluster, nil)
	if err != nil {
		return nil, err
	}
	found, err := Reach(ctx, cluster, image, platform)
	if err != nil {
		return nil, err
	}
	return found.Image()
}

// Lacks reports whether an image that was pushed for an app is known to be gone. It is quick, and in doubt says no:
// nodes may reach a registry that this machine cannot.
func Lacks(ctx context.Context, cluster *kube.Cluster, image appspec.Image, platform settings.Settings) bool {
	if image.Pushed == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var builtinGone bool
	var both sync.WaitGroup
	if IsBuiltin(image.Pushed, cluster.Namespace) {
		both.Go(func() { builtinGone = builtinIsGone(ctx, cluster, image) })
	}
	found, err := Reach(ctx, cluster, image, platform)
	if err == nil {
		_, err = remote.Head(found.Reference, found.Options...)
	}
	both.Wait()
	refusal, refused := errors.AsType[*transport.Error](err)
	return builtinGone ||
		refused && refusal.StatusCode == http.StatusNotFound && strings.Contains(refusal.Request.URL.Path, "/manifests/")
}
