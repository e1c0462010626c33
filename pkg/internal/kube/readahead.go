package kube

import (
	"bytes"
	"io"
	"net/http"
	"sync"
)

// MostAtOnce is how many reads are sent side by side. That many fit into one connection of HTTP/2.
const MostAtOnce = 100

// A ReadAhead takes round trips out of code that reads one thing after another. What is read through Early is not
// asked for again through Later, until Forget.
type ReadAhead struct {
	Early, Later *Cluster
	// answers has an *answer for each path.
	answers sync.Map
}

// An answer is a response that can be given many times, once done is closed.
type answer struct {
	done     chan struct{}
	response http.Response
	body     []byte
	isFinal  bool
}

// ReadAhead returns one that has read nothing yet.
func (c Cluster) ReadAhead() (_ *ReadAhead, err error) {
	r := &ReadAhead{}
	r.Early, err = c.through(r.record)
	if err != nil {
		return nil, err
	}
	r.Later, err = c.through(r.replay)
	return r, err
}

// Forget has all further reads go to the cluster.
func (r *ReadAhead) Forget() { r.answers.Clear() }

func isPlainRead(request *http.Request) bool {
	return request.Method == http.MethodGet && request.URL.RawQuery == ""
}

func (r *ReadAhead) record(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if !isPlainRead(request) {
		return next.RoundTrip(request)
	}
	a := &answer{done: make(chan struct{})}
	if _, isKnown := r.answers.LoadOrStore(request.URL.Path, a); isKnown {
		return r.replay(request, next)
	}
	defer close(a.done)
	response, err := next.RoundTrip(request)
	if err != nil || response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= 500 {
		return response, err
	}
	defer response.Body.Close()
	a.body, err = io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	a.response, a.isFinal = *response, true
	return a.to(request), nil
}

func (r *ReadAhead) replay(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if found, isKnown := r.answers.Load(request.URL.Path); isKnown && isPlainRead(request) {
		a := found.(*answer)
		<-a.done
		if a.isFinal {
			return a.to(request), nil
		}
	}
	return next.RoundTrip(request)
}

func (a *answer) to(request *http.Request) *http.Response {
	response := a.response
	response.Request, response.Header = request, response.Header.Clone()
	response.Body = io.NopCloser(bytes.NewReader(a.body))
	return &response
}
