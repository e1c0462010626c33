// Package registry decides where an app's images go, runs the built-in registry, and reaches registries from this
// machine.
package registry

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// A Target is where images are pushed by pods and pulled by nodes.
type Target struct {
	// Pull is not known for the built-in registry until Start.
	Push, Pull settings.Prefix
	Builtin    bool
	// Login is the user's own. With the built-in registry it serves to pull the builder and to read the run image.
	Login Login
}

// Secret names the credentials for the target itself.
func (t Target) Secret() string {
	if t.Builtin {
		return builtinName
	}
	return t.Login.Secret
}

// Choose finds the registry for an app. It writes nothing.
func Choose(
	ctx context.Context, cluster *kube.Cluster, wish appspec.Staging, platform settings.Settings,
) (Target, error) {
	push, pull := platform.Registry, platform.RegistryPull
	if wish.Registry != "" && wish.Registry != push {
		push, pull = wish.Registry, ""
	}
	if push == "" {
		local, err := advertised(ctx, cluster)
		if err != nil {
			return Target{}, err
		}
		if local.Pods != "" { // without that it is of no use to a build
			push, pull = "http://"+local.Pods, cmp.Or(local.Runtime, local.Host)
		}
	}
	target := Target{Builtin: push == "", Push: builtinAddress(cluster.Namespace)}
	if target.Builtin && !platform.BuiltinRegistry {
		return Target{}, fault.Invalid.Errorf("no registry is set, and the built-in one is turned off here").
			Advise("Name one with --registry and --registry-secret, or ask Ops for the setting registry.")
	}
	var err error
	if !target.Builtin {
		target.Push, err = settings.ParsePrefix(push)
		if err == nil {
			target.Pull, err = settings.ParsePrefix(cmp.Or(pull, push))
		}
		if err != nil {
			return Target{}, fault.Invalid.Errorf("registry %q is not valid: %w", push, err)
		}
	}
	target.Login, err = FindLogin(ctx, cluster, target.Push.Host, wish.RegistrySecret, platform)
	if err != nil {
		return Target{}, err
	}
	return target, target.Login.checkPush(target.Push.Host)
}

// A localRegistry has the addresses of KEP-1755: for the user's machine, for pods and for nodes.
type localRegistry struct {
	Host    string `json:"host"`
	Pods    string `json:"hostFromClusterNetwork"`
	Runtime string `json:"hostFromContainerRuntime"`
}

// advertised returns the zero value if the cluster has no local registry.
func advertised(ctx context.Context, cluster *kube.Cluster) (localRegistry, error) {
	found, err := cluster.CoreV1().ConfigMaps(metav1.NamespacePublic).
		Get(ctx, "local-registry-hosting", metav1.GetOptions{})
	if kube.Unavailable(err) {
		return localRegistry{}, nil
	} else if err != nil {
		return localRegistry{}, err
	}
	var local localRegistry
	if yaml.Unmarshal([]byte(found.Data["localRegistryHosting.v1"]), &local) != nil {
		return localRegistry{}, nil //nolint:nilerr // another tool's malformed note only means that there is none
	}
	return local, nil
}

// FindLogin returns the Secret that the user named, else the one that the settings name,
// else the pull Secret of the namespace's default account that knows the host.
func FindLogin(
	ctx context.Context, cluster *kube.Cluster, host, named string, platform settings.Settings,
) (Login, error) {
	login, err := findSecret(ctx, cluster, host, named, platform)
	login.inProcess = cluster.RegistryTransport()
	return login, err
}

func findSecret(
	ctx context.Context, cluster *kube.Cluster, host, named string, platform settings.Settings,
) (Login, error) {
	secrets := cluster.CoreV1().Secrets(cluster.Namespace)
	if name := cmp.Or(named, platform.RegistrySecret); name != "" {
		secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return Login{}, fault.NotFound.Errorf("the registry Secret %q is not in namespace %q", name, cluster.Namespace).
				Advise(createSecret, name)
		} else if err != nil {
			return Login{}, err
		}
		return newLogin(secret, platform.RegistryCA)
	}
	account, err := cluster.CoreV1().ServiceAccounts(cluster.Namespace).Get(ctx, "default", metav1.GetOptions{})
	if kube.Unavailable(err) {
		account = &corev1.ServiceAccount{}
	} else if err != nil {
		return Login{}, err
	}
	for _, reference := range account.ImagePullSecrets {
		if secret, err := secrets.Get(ctx, reference.Name, metav1.GetOptions{}); err == nil {
			if login, err := newLogin(secret, platform.RegistryCA); err == nil && login.Knows(host) {
				return login, nil
			}
		}
	}
	return Login{CA: platform.RegistryCA}, nil
}

const createSecret = "Create it: " +
	"kubectl create secret docker-registry %s --docker-server HOST --docker-username USER --docker-password PASSWORD"
