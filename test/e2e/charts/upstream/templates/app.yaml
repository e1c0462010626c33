{{- $name := printf "s-%s" .Values.epinio.appName }}
{{- $labels := dict "app.kubernetes.io/name" .Values.epinio.appName "app.kubernetes.io/component" "application" "app.kubernetes.io/part-of" .Release.Namespace }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $name }}, labels: {{ toJson $labels }}}
spec:
  replicas: {{ .Values.epinio.replicaCount }}
  podManagementPolicy: Parallel
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      serviceAccountName: {{ .Release.Namespace }}
      containers:
        - name: app
          image: {{ .Values.epinio.imageURL }}
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          env:
            - {name: PORT, value: "8080"}
            - {name: CHART, value: {{ printf "%s %v %v" .Chart.Version (.Values.chartConfig).tier (.Values.userConfig).workers | quote }}}
            {{- range .Values.epinio.env }}
            - {name: {{ .name }}, value: {{ quote .value }}}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec:
  selector: {{ toJson $labels }}
  ports: [{port: 8080}]
{{- range .Values.epinio.routes }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: {{ $name }}-{{ .id | sha1sum | trunc 6 }}, labels: {{ toJson $labels }}}
spec:
  rules:
    - host: {{ .domain }}
      http:
        paths:
          - {path: {{ .path }}, pathType: ImplementationSpecific, backend: {service: {name: {{ $name }}, port: {number: 8080}}}}
{{- end }}
