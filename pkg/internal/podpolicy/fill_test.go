package podpolicy

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

func TestAServerGetsOnlyWhatItWouldBeRefusedFor(t *testing.T) {
	pod := func(spec string) []*unstructured.Unstructured {
		objects, err := kubeobj.Parse("{apiVersion: v1, kind: Pod, spec: {" + strings.NewReplacer(
			"SECCOMP", "seccompProfile: {type: RuntimeDefault}",
			"DROP", "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}",
		).Replace(spec) + "}}")
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	restricted := Policy{Labels: map[string]string{enforceLabel: "restricted"}}
	const open = "containers: [{securityContext: null}]"
	for name, c := range map[string]struct {
		policy      Policy
		given, want string // no want means unchanged
	}{
		"a namespace that allows root":    {Policy{AllowsRoot: true}, open, ""},
		"a namespace that cannot be read": {Policy{}, open, ""},
		"settings on the pod": {
			restricted, "securityContext: {runAsNonRoot: true, SECCOMP}, containers: [{securityContext: {DROP}}]", "",
		},
		"settings on the container": {restricted, "containers: [{securityContext: {runAsNonRoot: true, SECCOMP, DROP}}]", ""},
		"no settings": {
			restricted, open, "securityContext: {fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}, " +
				"containers: [{securityContext: {runAsUser: 999, runAsNonRoot: true, SECCOMP, DROP}}]",
		},
		"a user for one of two containers": {
			restricted, "initContainers: [{}], containers: [{securityContext: {runAsUser: 1001}}]",
			"securityContext: {fsGroup: 1001, fsGroupChangePolicy: OnRootMismatch}, " +
				"initContainers: [{securityContext: {runAsUser: 1001, runAsNonRoot: true, SECCOMP, DROP}}], " +
				"containers: [{securityContext: {runAsUser: 1001, runAsNonRoot: true, SECCOMP, DROP}}]",
		},
		"a namespace that assigns users": {
			Policy{AssignsUIDs: true, Labels: restricted.Labels}, open,
			"containers: [{securityContext: {runAsNonRoot: true, SECCOMP, DROP}}]",
		},
	} {
		if c.want == "" {
			c.want = c.given
		}
		if got, _ := c.policy.FillInServers(pod(c.given)); !reflect.DeepEqual(got, pod(c.want)) {
			t.Errorf("%s: got %v", name, got[0].Object["spec"])
		}
	}
}
