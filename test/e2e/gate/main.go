// Gate makes the test cluster's open registry behave like a cloud's: TLS, a password that is exchanged for short-lived
// tokens, and no repository but those that were made beforehand. Transcripts push it as an app.
package main

import (
	"crypto/tls"
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"
)

const tokenLife = 30 * time.Second

func main() {
	certificate, err := tls.X509KeyPair([]byte(os.Getenv("CERTIFICATE")), []byte(os.Getenv("KEY")))
	if err != nil {
		log.Fatal(err)
	}
	registry := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: os.Getenv("REGISTRY")})
		r.SetXForwarded()
	}}
	http.HandleFunc("/token", issue)
	http.HandleFunc("/v2/", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !hasToken(r):
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="gate"`, r.Host))
			refuse(w, http.StatusUnauthorized, "UNAUTHORIZED")
		case r.URL.Path != "/v2/" && !strings.HasPrefix(r.URL.Path, "/v2/made/"):
			refuse(w, http.StatusNotFound, "NAME_UNKNOWN")
		default:
			registry.ServeHTTP(w, r)
		}
	})
	server := http.Server{
		Addr: ":" + os.Getenv("PORT"), TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	log.Fatal(server.ListenAndServeTLS("", ""))
}

func issue(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); password != os.Getenv("PASSWORD") {
		refuse(w, http.StatusForbidden, "DENIED")
		return
	}
	fmt.Fprintf(w, `{"token": "%d"}`, time.Now().Add(tokenLife).Unix())
}

func hasToken(r *http.Request) bool {
	var expiry int64
	_, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer %d", &expiry)
	return err == nil && time.Now().Unix() < expiry
}

func refuse(w http.ResponseWriter, status int, code string) {
	http.Error(w, fmt.Sprintf(`{"errors": [{"code": %q}]}`, code), status)
}
