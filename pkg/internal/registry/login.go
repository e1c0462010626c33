package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// A Login is what it takes to be trusted by registries, and to trust them. The zero value is anonymous.
type Login struct {
	Secret string
	// CA holds certificates in PEM, besides the system's.
	CA string

	// entries are keyed as the Secret has them: by a host or a URL, which may have a path.
	entries map[string]authn.AuthConfig
	// asWritten tells which entries have the field auth, which reading them otherwise fills in.
	asWritten struct {
		Auths map[string]struct{ Auth string }
	}
	// tunnels lead from a registry's address to a port of this machine.
	tunnels map[string]string
	// inProcess, if set, takes the place of the network.
	inProcess http.RoundTripper
}

// Anonymous returns a login with no credentials, which trusts a CA. The cluster may be nil.
func Anonymous(cluster *kube.Cluster, ca string) Login {
	login := Login{CA: ca}
	if cluster != nil {
		login.inProcess = cluster.RegistryTransport()
	}
	return login
}

type dockerConfig struct {
	Auths map[string]authn.AuthConfig `json:"auths"`
}

// newLogin reads a pull Secret. Its key ca.crt, if it has one, is trusted as well as ca.
func newLogin(secret *corev1.Secret, ca string) (Login, error) {
	var config dockerConfig
	err := json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config)
	if err != nil ||
		secret.Type != corev1.SecretTypeDockerConfigJson {
		return Login{}, fault.Invalid.Errorf("the Secret %q is not a valid one of type %s",
			secret.Name, corev1.SecretTypeDockerConfigJson).
			Advise(createSecret, secret.Name)
	}
	login := Login{
		Secret: secret.Name, CA: strings.TrimSpace(ca + "\n" + string(secret.Data["ca.crt"])), entries: config.Auths,
	}
	return login, json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &login.asWritten)
}

// keysOf lists the entries of one host.
func (l Login) keysOf(address string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.entries)), func(key string) bool {
		return hostOf(key) != hostOf(address)
	})
}

// keyFor returns the entry for a host or a repository: as for the kubelet, the one with the longest path that it
// starts with. If none fits, it is any of the host's.
func (l Login) keyFor(address string) (string, bool) {
	keys := l.keysOf(address)
	if len(keys) == 0 {
		return "", false
	}
	fit := func(key string) int {
		if !strings.HasPrefix(pathOf(address), pathOf(key)) {
			return -1
		}
		return len(pathOf(key))
	}
	return slices.MaxFunc(keys, func(a, b string) int { return cmp.Compare(fit(a), fit(b)) }), true
}

// ChosenKey names the entry for a repository if its host has several, among which a build would pick at random.
func (l Login) ChosenKey(repository string) string {
	key, _ := l.keyFor(repository)
	if len(l.keysOf(repository)) < 2 || l.asWritten.Auths[key].Auth == "" { // the build's script reads only that field
		return ""
	}
	return key
}

// pathOf returns what follows the host, ending in a slash. The version of the API is no part of it.
func pathOf(address string) string {
	_, path, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	path = strings.TrimSuffix(path, "/") + "/"
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, "v1/"), "v2/"), "/")
}

// checkPush refuses a login that nodes accept for a host, and a build would overlook.
func (l Login) checkPush(host string) error {
	_, keyedForHub := l.entries[authn.DefaultAuthKey] // the one spelling that the lifecycle looks for
	if hostOf(host) != name.DefaultRegistry || !l.Knows(host) || keyedForHub {
		return nil
	}
	return fault.Invalid.Errorf("a build would not find Docker Hub's login in the Secret %q", l.Secret).
		Advise("Make it again with --docker-server %s", authn.DefaultAuthKey)
}

// hostOf reads the keys of Docker's configuration, which may be URLs.
func hostOf(address string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	if host == "docker.io" {
		return name.DefaultRegistry
	}
	return host
}

// HostOfImage returns the registry that an image is in, which for a name such as team/app is Docker Hub.
func HostOfImage(image string) string {
	reference, err := name.ParseReference(image)
	if err != nil {
		return ""
	}
	return reference.Context().RegistryStr()
}

// Knows reports whether there are credentials for a host.
func (l Login) Knows(host string) bool { return len(l.keysOf(host)) > 0 }

// Secrets lists the Secret, if there is one.
func (l Login) Secrets() []string {
	if l.Secret == "" {
		return nil
	}
	return []string{l.Secret}
}

// Resolve implements authn.Keychain. What the Secret lacks may be among the user's own Docker logins.
func (l Login) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	if key, ok := l.keyFor(resource.String()); ok {
		return authn.FromConfig(l.entries[key]), nil
	}
	return authn.DefaultKeychain.Resolve(resource)
}

// Options are for calling registries from this machine.
func (l Login) Options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(l), remote.WithTransport(l.Transport()),
		remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 2}),
	}
}

// errClusterOnly is the answer for a host whose name says that only the cluster can resolve it.
var errClusterOnly = errors.New("that address exists only inside the cluster")

// Transport trusts the CA, and sends names under .localhost to the loopback, as browsers do and resolvers may not.
func (l Login) Transport() http.RoundTripper {
	if l.inProcess != nil {
		return l.inProcess
	}
	dialer := net.Dialer{Timeout: 5 * time.Second}
	return &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: l.roots()},
		TLSHandshakeTimeout: 10 * time.Second, ResponseHeaderTimeout: time.Minute,
		ForceAttemptHTTP2: true,
		Proxy: func(request *http.Request) (*url.URL, error) {
			host := request.URL.Hostname()
			if Loopback(host) || clusterOnly(host) || l.tunnels[withPort(request.URL.Host)] != "" {
				return nil, nil
			}
			return http.ProxyFromEnvironment(request)
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			address = cmp.Or(l.tunnels[address], address)
			switch host, port, _ := net.SplitHostPort(address); {
			case Loopback(host):
				address = net.JoinHostPort("localhost", port)
			case clusterOnly(host):
				return nil, errClusterOnly
			}
			return dialer.DialContext(ctx, network, address)
		},
	}
}

// roots is nil without a CA. The system's certificates are slow to read, and are then read only if a server shows one.
func (l Login) roots() *x509.CertPool {
	if l.CA == "" {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(l.CA))
	return roots
}

// Loopback reports whether a host name means the machine that uses it.
func Loopback(host string) bool { return strings.HasSuffix("."+host, ".localhost") }

func clusterOnly(host string) bool {
	return strings.HasSuffix(host, ".svc") || strings.HasSuffix(host, ".cluster.local")
}

// BasicLogin reads a Secret with username, password and ca.crt as the login for one host. A pull Secret will do too.
func BasicLogin(secret *corev1.Secret, host, ca string) (Login, error) {
	if secret.Type == corev1.SecretTypeDockerConfigJson {
		return newLogin(secret, ca)
	}
	login := Login{Secret: secret.Name, CA: ca + "\n" + string(secret.Data["ca.crt"])}
	if user := string(secret.Data["username"]); user != "" {
		login.entries = map[string]authn.AuthConfig{hostOf(host): {Username: user, Password: string(secret.Data["password"])}}
	}
	return login, nil
}

// Basic returns the user and the password for a host.
func (l Login) Basic(host string) (user, password string, ok bool) {
	key, ok := l.keyFor(host)
	return l.entries[key].Username, l.entries[key].Password, ok
}
