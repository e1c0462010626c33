# Ways in which clusters interfere. Each applies to the namespaces that have the label test/NAME=true.
---
# A mesh that honours no opting out, and puts its proxy first.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: sidecar}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {test/sidecar: "true"}}
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >
          [JSONPatch{op: "add", path: "/spec/containers/0", value: Object.spec.containers{
            name: "proxy", image: "@IMAGES@/busybox:1", command: ["sleep", "86400"],
            securityContext: Object.spec.containers.securityContext{
              runAsUser: 1337, allowPrivilegeEscalation: false,
              capabilities: Object.spec.containers.securityContext.capabilities{drop: ["ALL"]}}}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: sidecar}
spec: {policyName: sidecar}
---
# As OpenShift does: every pod gets the ids of its namespace, and the group 0.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: assigned-ids}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {test/assigned-ids: "true"}}
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >
          Object{spec: Object.spec{securityContext: Object.spec.securityContext{runAsUser: 1000660000, runAsGroup: 0, fsGroup: 1000660000}}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: assigned-ids}
spec: {policyName: assigned-ids}
---
# Its other half: a workload that asks for ids of its own is refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-own-ids}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {test/no-own-ids: "true"}}
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs, deployments, statefulsets]}]
  validations:
    - message: the namespace assigns the ids
      expression: >
        [object.spec.template.spec].all(pod,
          !pod.?securityContext.?runAsUser.hasValue() && !pod.?securityContext.?fsGroup.hasValue() &&
          pod.containers.all(container, !container.?securityContext.?runAsUser.hasValue()))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-own-ids}
spec: {policyName: no-own-ids, validationActions: [Deny]}
---
# A refusal by admission, of the kind that the label test/frozen names.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {test/freeze: "true"}}
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, jobs, deployments, persistentvolumeclaims]}]
  validations:
    - message: changes are frozen until Monday
      expression: request.resource.resource != namespaceObject.metadata.labels["test/frozen"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}
