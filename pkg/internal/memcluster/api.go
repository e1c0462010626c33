package memcluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An apiRequest is an HTTP request in the API's terms.
type apiRequest struct {
	verb                                        string
	group, plural, namespace, name, subresource string
	query                                       url.Values
	contentType                                 string
	body                                        []byte
	resource                                    *apiResource
	// object is the body of a create or an update.
	object   Object
	encoding encoding
}

// parsePath reads /api/v1/REST and /apis/GROUP/VERSION/REST.
func parsePath(address *url.URL) apiRequest {
	r := apiRequest{query: address.Query()}
	parts := strings.Split(strings.Trim(address.Path, "/"), "/")
	if parts[0] == "apis" && len(parts) > 2 {
		r.group, parts = parts[1], parts[1:]
	}
	parts = parts[min(2, len(parts)):]
	if len(parts) > 2 && parts[0] == "namespaces" {
		r.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "", "")
	r.plural = parts[0]
	r.name = parts[1]
	r.subresource = parts[2]
	return r
}

func verbOf(method string, r apiRequest) string {
	switch {
	case method == http.MethodGet && r.query.Get("watch") == "true":
		return "watch"
	case method == http.MethodGet && r.name == "":
		return "list"
	case method == http.MethodDelete && r.name == "":
		return "deletecollection"
	case method == http.MethodPost:
		return "create"
	case method == http.MethodPut:
		return "update"
	default:
		return strings.ToLower(method)
	}
}

// serve is the API server. An error that is no API status reaches the client as a broken connection.
func (c *Client) serve(request *http.Request) (*http.Response, error) {
	r := parsePath(request.URL)
	r.verb, r.contentType = verbOf(request.Method, r), request.Header.Get("Content-Type")
	r.encoding = encodingFor(request)
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		r.body = body
	}
	response := &http.Response{
		StatusCode: http.StatusOK, Request: request, Header: http.Header{
			"Content-Type": {string(r.encoding)}, "Date": {time.Now().UTC().Format(http.TimeFormat)},
		},
	}
	var err error
	if document := c.cluster.discover(request.URL.Path); document != nil {
		encoded, _ := json.Marshal(document)
		response.Header.Set("Content-Type", runtime.ContentTypeJSON)
		response.Body = io.NopCloser(bytes.NewReader(encoded))
	} else {
		response.Body, err = c.answer(request.Context(), r)
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		response.StatusCode = int(refusal.Status().Code)
		response.Body = r.encoding.body(statusObject(refusal.Status()))
	} else if err != nil {
		return nil, err
	}
	return response, nil
}

func (c *Client) answer(ctx context.Context, r apiRequest) (io.ReadCloser, error) {
	if strings.HasPrefix(r.plural, "selfsubject") {
		return c.review(r)
	}
	cluster := c.cluster
	cluster.mu.Lock()
	r.resource = cluster.findResource(func(known *apiResource) bool {
		return known.kind.Group == r.group && known.plural == r.plural
	})
	cluster.mu.Unlock()
	groupResource := schema.GroupResource{Group: r.group, Resource: r.plural}
	switch {
	case !c.allowed(r.verb, r.group, r.plural, r.namespace):
		return nil, apierrors.NewForbidden(groupResource, r.name, fmt.Errorf("%s may not %s it", c.user, r.verb))
	case r.resource == nil:
		return nil, apierrors.NewNotFound(groupResource, r.name)
	case r.subresource == "log":
		return cluster.openLog(ctx, r)
	case r.subresource != "":
		return nil, apierrors.NewMethodNotSupported(groupResource, r.subresource)
	case r.verb == "watch":
		return cluster.watch(ctx, r)
	case r.verb == "get", r.verb == "list":
		return cluster.read(r)
	}

	return c.answerWrite(r)
}

func (c *Client) answerWrite(r apiRequest) (io.ReadCloser, error) {
	w := Write{Verb: r.verb, Resource: r.plural, Namespace: r.namespace, Name: r.name}
	if r.verb == "create" || r.verb == "update" {
		r.object = newObject(r.resource)
		if err := decodeBody(r, r.object); err != nil {
			return nil, err
		}
		w.Name = r.object.GetName()
	}
	if r.query.Has("dryRun") {
		return c.cluster.onTrial(r)
	}
	var answer runtime.Object = statusObject(metav1.Status{Status: metav1.StatusSuccess})
	err := c.write(w, func(done *Write) error {
		if r.verb == "update" || r.verb == "patch" {
			done.Replaced = c.cluster.current(r)
		}
		written, err := c.cluster.change(r)
		if written == nil {
			return err
		}
		if r.verb != "delete" {
			answer = written.object
		}
		done.Object = written.object
		return err
	})
	return r.encoding.body(answer), err
}

// current returns the object that a request names, or nil.
func (c *Cluster) current(r apiRequest) Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, err := c.lookUp(r)
	if err != nil {
		return nil
	}
	return found.object
}

func (c *Cluster) lookUp(r apiRequest) (*entry, error) {
	if found := c.objects[key{r.resource, r.namespace, r.name}]; found != nil {
		return found, nil
	}
	return nil, apierrors.NewNotFound(r.resource.groupResource(), r.name)
}

func (c *Cluster) read(r apiRequest) (io.ReadCloser, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.verb == "get" {
		found, err := c.lookUp(r)
		if err != nil {
			return nil, err
		}
		return r.encoding.body(found.object), nil
	}
	selected, err := c.selectEntries(r)
	if err != nil {
		return nil, err
	}
	return r.encoding.body(newList(r.resource, c.version, selected)), nil
}

func (c *Cluster) selectEntries(r apiRequest) ([]*entry, error) {
	matches, err := selector(r)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(c.entries(r.resource, r.namespace), func(e *entry) bool { return !matches(e) }), nil
}

// selector returns the test for the entries that a list, a watch or a deletion is about.
func selector(r apiRequest) (func(*entry) bool, error) {
	byLabel, labelErr := labels.Parse(r.query.Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.query.Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	for _, requirement := range byField.Requirements() {
		if !selectableFields(newObject(r.resource)).Has(requirement.Field) {
			return nil, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return func(e *entry) bool {
		return e != nil && e.resource == r.resource && (r.namespace == "" || e.namespace == r.namespace) &&
			byLabel.Matches(labels.Set(e.object.GetLabels())) && byField.Matches(selectableFields(e.object))
	}, nil
}

func selectableFields(object Object) fields.Set {
	set := fields.Set{"metadata.name": object.GetName()}
	switch object := object.(type) {
	case *corev1.Secret:
		set["type"] = string(object.Type)
	case *corev1.Pod:
		set["status.phase"] = string(object.Status.Phase)
	case *corev1.Event:
		set["type"], set["involvedObject.uid"] = object.Type, string(object.InvolvedObject.UID)
		set["involvedObject.name"] = object.InvolvedObject.Name
		set["reason"] = object.Reason
	}
	return set
}
