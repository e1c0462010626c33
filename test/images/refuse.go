package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// refuse is a registry, or a mirror of one, that answers every request for an image with one status.
func refuse(address, status string) error {
	code, err := strconv.Atoi(status)
	if err != nil {
		return err
	}
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/" {
			return
		}
		// Docker Hub counts and refuses only a GET, so a node gets to see the reason.
		if code == http.StatusTooManyRequests && r.Method == http.MethodHead && strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			w.Header().Set("Content-Length", "100")
			w.Header().Set("Docker-Content-Digest", "sha256:"+strings.Repeat("4", 64))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		if code == http.StatusTooManyRequests {
			fmt.Fprint(w, `{"errors": [{"code": "TOOMANYREQUESTS", "message": "You have reached your pull rate limit."}]}`)
		}
	}))
}
