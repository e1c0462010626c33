package memcluster

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
)

// An encoding is how one response is written. Typed clients ask for protobuf, which is also much the faster.
type encoding string

const (
	asJSON     = encoding(runtime.ContentTypeJSON)
	asProtobuf = encoding(runtime.ContentTypeProtobuf)
)

var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func encodingFor(request *http.Request) encoding {
	if strings.HasPrefix(request.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		return asProtobuf
	}
	return asJSON
}

func (e encoding) encode(object runtime.Object) []byte {
	if e == asProtobuf {
		encoded, err := runtime.Encode(protobufCodec, object)
		must(err)
		return encoded
	}
	encoded, err := json.Marshal(object)
	must(err)
	return encoded
}

func (e encoding) body(object runtime.Object) io.ReadCloser {
	return io.NopCloser(bytes.NewReader(e.encode(object)))
}

// event returns one frame of a watch.
func (e encoding) event(kind watch.EventType, object Object) []byte {
	event := &metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: e.encode(object)}}
	if e == asJSON {
		return e.encode(event)
	}
	encoded, err := event.Marshal()
	must(err)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
}

// decodeBody refuses unknown fields, which the real server would drop with a warning.
func decodeBody(r apiRequest, into runtime.Object) error {
	var unknownFields []error
	var err error
	if r.contentType == runtime.ContentTypeProtobuf {
		_, _, err = protobufCodec.Decode(r.body, nil, into)
	} else {
		unknownFields, err = kjson.UnmarshalStrict(r.body, into)
	}
	if err := errors.Join(err, errors.Join(unknownFields...)); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func newObject(r *apiResource) Object {
	if r.goType == nil {
		return &unstructured.Unstructured{}
	}
	return reflect.New(r.goType.Elem()).Interface().(Object)
}

func newList(r *apiResource, version int, entries []*entry) runtime.Object {
	kind := r.kind.GroupVersion().WithKind(r.kind.Kind + "List")
	var list runtime.Object = &unstructured.UnstructuredList{}
	if r.goType != nil {
		typed, err := scheme.Scheme.New(kind)
		must(err)
		list = typed
	}
	var items []runtime.Object
	for _, e := range entries {
		items = append(items, e.object)
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	must(errors.Join(meta.SetList(list, items), meta.NewAccessor().SetResourceVersion(list, strconv.Itoa(version))))
	return list
}

func statusObject(status metav1.Status) *metav1.Status {
	status.APIVersion, status.Kind = "v1", "Status"
	return &status
}
