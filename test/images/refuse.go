package main

import (
	"fmt"
	"net/http"
	"strconv"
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
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		if code == http.StatusTooManyRequests {
			fmt.Fprint(w, `{"errors": [{"code": "TOOMANYREQUESTS", "message": "You have reached your pull rate limit."}]}`)
		}
	}))
}
