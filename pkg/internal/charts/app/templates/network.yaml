{{- /* app.route takes the root context and the name of an Ingress or an HTTPRoute. */}}
{{- define "app.route" -}}
name: {{ toJson (index . 1) }}
labels:
  {{- include "app.labels" (index . 0) | nindent 2 }}
  app.kubernetes.io/component: application
  {{- include "app.marks" ((index . 0).Values.workload.labels).routes | indent 2 }}
{{- end }}

{{- define "app.network" }}
{{- $workload := .Values.workload }}
{{- $share := int ($workload.canary).percent }}
{{- if .Values.epinio.imageURL }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "app.metadata" (list . $workload.name) | nindent 2 }}
  {{- with $workload.serviceAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  selector:
    {{- if and $share (not $workload.gateway) }}
    # With no component, it selects the canary's instances too.
    app.kubernetes.io/name: {{ toJson .Values.epinio.appName }}
    epinio.io/app: {{ toJson .Values.epinio.appName }}
    epinio.io/process: web
    {{- else }}
    {{- include "app.selector" (list . "web") | nindent 4 }}
    {{- end }}
  ports:
    - {name: http, port: 80, targetPort: http{{ if eq ($workload.protocol | default "") "grpc" }}, appProtocol: kubernetes.io/h2c{{ end }}}
    {{- range $name, $port := $workload.ports }}
    - {name: {{ toJson $name }}, port: {{ int $port }}, targetPort: {{ toJson $name }}}
    {{- end }}
{{- end }}
{{- range $host := $workload.hosts }}
---
{{- if $workload.gateway }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "app.route" (list $ .name) | nindent 2 }}
  {{- with ($workload.annotations).routes }}
  annotations: {{ include "app.json" . }}
  {{- end }}
spec:
  parentRefs: [{{ toJson $workload.gateway }}]
  hostnames: [{{ toJson .domain }}]
  rules:
    - backendRefs:
        {{- if $share }}
        - {name: {{ toJson $workload.name }}, port: 80, weight: {{ sub 100 $share }}}
        - {name: {{ toJson $workload.canary.values.workload.name }}, port: 80, weight: {{ $share }}}
        {{- else }}
        - {name: {{ toJson $workload.name }}, port: 80}
        {{- end }}
      matches:
        {{- range .paths }}
        - path: {type: PathPrefix, value: {{ toJson . }}}
        {{- end }}
{{- with $workload.redirectFrom }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "app.route" (list $ (print $host.name "-http")) | nindent 2 }}
spec:
  parentRefs: [{{ merge (dict "sectionName" .listener) $workload.gateway | toJson }}]
  hostnames: [{{ toJson $host.domain }}]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, port: {{ int .port }}, statusCode: 301}}]
      matches:
        {{- range $host.paths }}
        - path: {type: PathPrefix, value: {{ toJson . }}}
        {{- end }}
{{- end }}
{{- else }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "app.route" (list $ .name) | nindent 2 }}
  {{- $annotations := deepCopy ($workload.ingressAnnotations | default dict) }}
  {{- with .issuer }}{{ $_ := set $annotations "cert-manager.io/cluster-issuer" . }}{{ end }}
  {{- with $annotations }}
  annotations: {{ include "app.json" . }}
  {{- end }}
spec:
  {{- with $.Values.epinio.ingress }}
  ingressClassName: {{ toJson . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - hosts: [{{ toJson .domain }}]
      secretName: {{ toJson .tlsSecret }}
  {{- end }}
  rules:
    - host: {{ toJson .domain }}
      http:
        paths:
          {{- range .paths }}
          - path: {{ toJson . }}
            {{- if and (contains "nginx" ($.Values.epinio.ingress | default "")) (regexMatch `[~@:+,=%]` .) }}
            # ingress-nginx refuses such a path as a Prefix, and takes this type for one.
            pathType: ImplementationSpecific
            {{- else }}
            pathType: Prefix
            {{- end }}
            backend:
              service: {name: {{ toJson $workload.name }}, port: {name: http}}
          {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- include "app.each" (list . "app.network") }}
{{- $workload := .Values.workload }}
{{- with $workload.access }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "app.metadata" (list $ $workload.name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ toJson $.Values.epinio.appName }}
      {{- if not $workload.canary }}
      app.kubernetes.io/component: application
      {{- else }}
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [application, canary]}]
      {{- end }}
  policyTypes: [Ingress]
  ingress:
    - from:
        # The app's own workers and tasks.
        - podSelector:
            matchLabels: {app.kubernetes.io/name: {{ toJson $.Values.epinio.appName }}}
        {{- range .callers }}
        - podSelector: {{ if .app }}{matchLabels: {app.kubernetes.io/name: {{ toJson .app }}}}{{ else }}{}{{ end }}
          {{- with .namespace }}
          namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ toJson . }}}
          {{- end }}
        {{- end }}
{{- end }}
