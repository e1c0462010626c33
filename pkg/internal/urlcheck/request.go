package urlcheck

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

const (
	dialLimit   = 2 * time.Second
	answerLimit = 5 * time.Second
)

// hostVariable names the host to connect to, in place of what a URL's own resolves to.
const hostVariable = "EPINIO_INGRESS_HOST"

var network http.RoundTripper = &http.Transport{
	// Nothing secret is sent, and a certificate that is still to be issued does not make a route wrong.
	TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	DisableKeepAlives: true,
	Proxy: func(request *http.Request) (*url.URL, error) {
		if host := request.URL.Hostname(); connectTo(host) != host {
			return nil, nil //nolint:nilnil // that is how net/http is told of no proxy
		}
		return http.ProxyFromEnvironment(request)
	},
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, _ := net.SplitHostPort(address)
		return (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, network, net.JoinHostPort(connectTo(host), port))
	},
}

// connectTo sends names under .localhost to the loopback, as browsers do and resolvers may not.
func connectTo(host string) string {
	if registry.Loopback(host) {
		host = "localhost"
	}
	return cmp.Or(os.Getenv(hostVariable), host)
}

// An answer is as much of a response as it takes to tell two apart.
type answer struct {
	status int
	start  string
}

// get follows no redirect.
func get(ctx context.Context, transport http.RoundTripper, target *url.URL, host string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return answer{}, err
	}
	request.Host = host
	request.Header.Set("User-Agent", "kubectl-epinio")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	// One read, since a page may stream forever.
	start := make([]byte, 512)
	n, _ := response.Body.Read(start)
	return answer{response.StatusCode, string(start[:n])}, nil
}

func explain(err error) string {
	_, unknownName := errors.AsType[*net.DNSError](err)
	failed, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case unknownName:
		return "its name does not resolve on this machine"
	case isNetwork && failed.Op == "dial":
		return "it cannot be reached from this machine"
	case errors.Is(err, context.DeadlineExceeded):
		return "it gave no answer in time"
	default:
		return err.Error()
	}
}
