package kubeobj

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestEveryKindThatClientGoKnowsIsBuiltIn(t *testing.T) {
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(version.WithKind("Any"))
		if Custom(object) {
			t.Errorf("the group %q is missing from builtinGroups", version.Group)
		}
	}
}

func TestGatewayAPIIsCustomDespiteItsDomain(t *testing.T) {
	objects, err := Parse("apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\n---\n# only a comment\n")
	if err != nil || len(objects) != 1 || !Custom(objects[0]) {
		t.Errorf("got %v, %v", objects, err)
	}
}
