package kube

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// OwnedBy returns a connection that gives a member's objects an owner in the very request that writes them. So however
// a client dies, it leaves none without, and that holds for what Helm writes too.
func (c Cluster) OwnedBy(owner metav1.OwnerReference, member kubeobj.Member) (*Cluster, error) {
	c.config = rest.CopyConfig(c.config)
	c.config.ContentType = runtime.ContentTypeJSON // and not Protobuf, which could not be edited without its type
	return c.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		_, path, inNamespace := strings.Cut(request.URL.Path, "/namespaces/"+c.Namespace+"/")
		resource, name, _ := strings.Cut(path, "/")
		var edit func(*unstructured.Unstructured)
		switch {
		case !inNamespace || strings.Contains(name, "/"): // a subresource, such as exec
			return next.RoundTrip(request)
		case request.Method == http.MethodPost, request.Method == http.MethodPut:
			edit = func(object *unstructured.Unstructured) { member.GiveOwner(object, owner) }
		case request.Method == http.MethodPatch && resource == "statefulsets": // whose templates may not change
			edit = func(patch *unstructured.Unstructured) { kubeobj.GiveClaimsOwner(patch, owner) }
		default:
			return next.RoundTrip(request)
		}
		edited, err := editBody(request, edit)
		if err != nil {
			return nil, err
		}
		return next.RoundTrip(edited)
	})
}

func editBody(request *http.Request, edit func(*unstructured.Unstructured)) (*http.Request, error) {
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	var object unstructured.Unstructured
	if err := json.Unmarshal(body, &object.Object); err != nil {
		return nil, err
	}
	edit(&object)
	body, err = json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	edited := request.Clone(request.Context())
	edited.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	edited.ContentLength = int64(len(body))
	edited.Body, err = edited.GetBody()
	return edited, err
}
