package testbed

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A Proxy stands between the plugin and the API server, on the loopback, and misbehaves when told to.
type Proxy struct {
	server *httptest.Server
	// Latency is added to every request, Status answers in the API server's place,
	// ExpireWatches answers watches as if their version were too old, and NoWebSockets and NoSPDY refuse those.
	Latency                             atomic.Int64
	Status                              atomic.Int32
	ExpireWatches, NoWebSockets, NoSPDY atomic.Bool
	// Uplink limits the bytes that clients send in a second.
	Uplink *rate.Limiter

	// RoundTrips counts requests in sequence: those that overlap in their Latency count once. The renewals of a lock
	// do not count, since nothing waits for them.
	RoundTrips atomic.Int64

	tripEnds    atomic.Int64
	stalled     sync.RWMutex
	connections sync.Map
}

// NewProxy starts a proxy that must be closed. Clients bring their own credentials.
func (c *Cluster) NewProxy() (*Proxy, error) {
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(c.Config)
	if err != nil {
		return nil, err
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{TLSClientConfig: trust, MaxIdleConnsPerHost: 32}
	forward.FlushInterval = -1
	forward.ErrorLog = log.New(io.Discard, "", 0)

	p := &Proxy{Uplink: rate.NewLimiter(rate.Inf, 1<<18)}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.delay(r)
		switch status := int(p.Status.Load()); {
		case status != 0:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(status)
		case p.NoWebSockets.Load() && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"),
			p.NoSPDY.Load() && strings.HasPrefix(r.Header.Get("Upgrade"), "SPDY"):
			w.WriteHeader(http.StatusBadRequest)
		case p.ExpireWatches.Load() && r.URL.Query().Get("watch") == "true":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintln(w,
				`{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	p.server.Listener = listener{
		p.server.Listener, p,
	}
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = forward.ErrorLog
	p.server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	p.server.StartTLS()
	return p, nil
}

func (p *Proxy) delay(r *http.Request) {
	now, latency := time.Now().UnixNano(), p.Latency.Load()
	isRenewal := r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/leases/")
	if ends := p.tripEnds.Load(); !isRenewal && now >= ends && p.tripEnds.CompareAndSwap(ends, now+latency) {
		p.RoundTrips.Add(1)
	}
	time.Sleep(time.Duration(latency))
}

// Redirect is an edit for WriteKubeconfig.
func (p *Proxy) Redirect(cluster *clientcmdapi.Cluster) {
	cluster.Server = p.server.URL
	cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw,
	})
}

// Cut closes every connection.
func (p *Proxy) Cut() {
	for connection := range p.connections.Range {
		connection.(net.Conn).Close()
		p.connections.Delete(connection)
	}
}

// Stall lets no byte through for a while.
func (p *Proxy) Stall(duration time.Duration) {
	p.stalled.Lock()
	defer p.stalled.Unlock()
	time.Sleep(duration)
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.Cut()
	p.server.Close()
}

type listener struct {
	net.Listener
	proxy *Proxy
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.proxy.connections.Store(accepted, true)
	return connection{accepted, l.proxy}, nil
}

type connection struct {
	net.Conn
	proxy *Proxy
}

func (c connection) awaitFlow() {
	c.proxy.stalled.RLock()
	defer c.proxy.stalled.RUnlock()
}

func (c connection) Read(p []byte) (int, error) {
	defer c.awaitFlow()
	n, err := c.Conn.Read(p)
	time.Sleep(c.proxy.Uplink.ReserveN(time.Now(), n).Delay())
	return n, err
}

func (c connection) Write(p []byte) (int, error) {
	c.awaitFlow()
	return c.Conn.Write(p)
}
