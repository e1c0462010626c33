//go:build cluster

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

// get HOST/PATH PATTERN wants an answer that matches, through the ingress.
func get(ts *testscript.TestScript, negated bool, args []string) {
	awaitAnswer(ts, negated, args[0], http.StatusOK, "(?m)"+args[1])
}

// no-file HOST/PATH wants the fixture's own word that there is no such file. The ingress cannot give that answer.
func noFile(ts *testscript.TestScript, negated bool, args []string) {
	awaitAnswer(ts, negated, args[0], http.StatusGone, "no such file or directory")
}

// no-route HOST/PATH wants the ingress to know no such route. Use it only after a get has shown that it knew the host.
func noRoute(ts *testscript.TestScript, negated bool, args []string) {
	awaitAnswer(ts, negated, args[0], http.StatusNotFound, "^404 page not found")
}

// no-instance HOST/PATH wants the ingress to have nothing to send the request to. Traefik then drops the route, or
// answers 503. Use it only after a get has shown that it knew the host.
func noInstance(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(testbed.Retry(testbed.HangLimit, 50*time.Millisecond, func() error {
		status, body, err := testbed.Get(args[0])
		if err == nil && status != http.StatusNotFound && status != http.StatusServiceUnavailable {
			return fmt.Errorf("%s answers %d: %s", args[0], status, body)
		}
		return err
	}))
}

func awaitAnswer(ts *testscript.TestScript, negated bool, route string, wantStatus int, pattern string) {
	if negated {
		ts.Fatalf("any failure would pass that: say which is meant, with no-file, no-route or no-instance")
	}
	var answer string
	ts.Check(testbed.Retry(testbed.HangLimit, 50*time.Millisecond, func() error {
		status, body, err := testbed.Get(route)
		if err == nil && (status != wantStatus || !regexp.MustCompile(pattern).MatchString(body)) {
			return fmt.Errorf("%s answers %d: %s", route, status, body)
		}
		answer = body
		return err
	}))
	fmt.Fprint(ts.Stdout(), answer)
}

// get-tls HOST CERTIFICATE prints the answer over HTTPS, trusting that certificate alone.
func getTLS(ts *testscript.TestScript, _ bool, args []string) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ts.ReadFile(args[1])))
	client := http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: args[0]}, DisableKeepAlives: true,
	}}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	request, err := http.NewRequest(http.MethodGet, "https://"+ts.Getenv("INGRESS_TLS"), nil)
	ts.Check(err)
	request.Host = args[0] + ":" + request.URL.Port()
	ts.Check(testbed.Retry(testbed.HangLimit, 50*time.Millisecond, func() error {
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("it answers %s", response.Status)
		}
		_, err = io.Copy(ts.Stdout(), response.Body)
		return err
	}))
}

// hammer HOST [PATTERN] starts calling an app every 20 ms.
// "unhammer" stops once the old pods are gone, and wants no call to have failed.
func hammer(ts *testscript.TestScript, _ bool, args []string) {
	ctx, stop := context.WithTimeout(context.Background(), 30*time.Minute)
	ts.Defer(stop)
	wanted := regexp.MustCompile(append(args, "")[1])
	var calls int
	var failures []string
	var caller sync.WaitGroup
	caller.Go(func() {
		ticker := time.NewTicker(20 * time.Millisecond)
		defer ticker.Stop()
		for ; ctx.Err() == nil; <-ticker.C {
			calls++
			if status, body, err := testbed.Get(args[0]); status != http.StatusOK || !wanted.MatchString(body) {
				failures = append(failures, fmt.Sprint(status, " ", body, " ", err))
			}
		}
	})
	ts.SetCmd("unhammer", func(ts *testscript.TestScript, _ bool, _ []string) {
		eventually(ts, true, []string{"Terminating", "kubectl", "get", "pods"})
		stop()
		caller.Wait()
		ts.Logf("%d calls, %d failed", calls, len(failures))
		if len(failures) > 0 || calls < 50 {
			ts.Fatalf("%d of %d calls failed:\n%s", len(failures), calls, strings.Join(failures, "\n"))
		}
	})
}

// freeport VARIABLE finds a port on the loopback.
func freePort(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	defer listener.Close()
	ts.Setenv(args[0], strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
}

// git-server VARIABLE FOLDER serves a repository on the loopback, to the user git with the password token.
func gitServer(ts *testscript.TestScript, _ bool, args []string) {
	git, err := exec.LookPath("git")
	ts.Check(err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + ts.MkAbs(args[1]),
	}}
	serveWithLogin(ts, args[0], "git", "token", backend)
}

// chart-server VARIABLE FOLDER serves files on the loopback, to the user charts with the password letmein.
func chartServer(ts *testscript.TestScript, _ bool, args []string) {
	serveWithLogin(ts, args[0], "charts", "letmein", http.FileServer(http.Dir(ts.MkAbs(args[1]))))
}

// file-server VARIABLE FOLDER serves files on the loopback, to anyone.
func fileServer(ts *testscript.TestScript, _ bool, args []string) {
	serve(ts, args[0], http.FileServer(http.Dir(ts.MkAbs(args[1]))))
}

// silent-server VARIABLE takes connections on the loopback, and never answers.
func silentServer(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { listener.Close() })
	ts.Setenv(args[0], listener.Addr().String())
}

func serveWithLogin(ts *testscript.TestScript, variable, user, password string, handler http.Handler) {
	serve(ts, variable, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if givenUser, givenPassword, _ := r.BasicAuth(); givenUser != user || givenPassword != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
}

func serve(ts *testscript.TestScript, variable string, handler http.Handler) {
	server := httptest.NewServer(handler)
	ts.Defer(server.Close)
	ts.Setenv(variable, server.Listener.Addr().String())
}
