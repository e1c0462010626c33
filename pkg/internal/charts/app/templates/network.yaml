{{- $workload := .Values.workload }}
{{- if .Values.epinio.imageURL }}
apiVersion: v1
kind: Service
metadata:
  {{- include "app.metadata" (list . $workload.name) | nindent 2 }}
spec:
  selector:
    {{- include "app.selector" (list . "web") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- end }}
{{- range $workload.hosts }}
---
{{- if $workload.gateway }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "app.metadata" (list $ .name) | nindent 2 }}
spec:
  parentRefs: [{{ toJson $workload.gateway }}]
  hostnames: [{{ toJson .domain }}]
  rules:
    - backendRefs: [{name: {{ toJson $workload.name }}, port: 80}]
      matches:
        {{- range .paths }}
        - path: {type: PathPrefix, value: {{ toJson . }}}
        {{- end }}
{{- else }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "app.metadata" (list $ .name) | nindent 2 }}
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
      app.kubernetes.io/component: application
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
