{{- define "platform.readCatalog" -}}
{apiGroups: [application.epinio.io], resources: [appcharts, builderimages, services], verbs: [get, list, watch]}
{{- end }}
# Every user may read the cluster's settings and catalog, and nothing else of this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: epinio-reader
  namespace: {{ .Release.Namespace }}
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [epinio-settings], verbs: [get]}
  - {{ include "platform.readCatalog" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: epinio-reader
  namespace: {{ .Release.Namespace }}
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: epinio-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: epinio-view
  {{- include "platform.owned" (dict "root" . "labels" (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 2 }}
rules:
  - {{ include "platform.readCatalog" . }}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: epinio-edit
  {{- include "platform.owned" (dict "root" . "labels" (dict "rbac.authorization.k8s.io/aggregate-to-edit" "true")) | nindent 2 }}
rules:
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [create, patch, update, delete]}
---
# Every user may list ingress classes, so that a push can use the only one where none is the default.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: epinio-classes
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
rules:
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: epinio-classes
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: epinio-classes}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
{{- if .Values.listRoutes }}
# Every user may list routes, so that a push can refuse one that another namespace has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: epinio-routes
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
rules:
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: epinio-routes
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: epinio-routes}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
{{- end }}
# What the developer commands need with the built-in charts, and no more. docs/permissions.md says what each is for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: epinio-developer
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [epinio-settings], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [""], resources: [services, persistentvolumeclaims, serviceaccounts], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec, pods/attach, pods/portforward], verbs: [get, create]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete, deletecollection]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  - {apiGroups: [application.epinio.io], resources: [appcharts, builderimages, services], verbs: [list]}
