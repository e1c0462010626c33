{{- define "app.deployments" }}
{{- $workload := .Values.workload }}
{{- range $workload.processes }}
{{- $web := eq .type "web" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "app.metadata" (list $ .name) | nindent 2 }}
spec:
  {{- if not $web }}
  replicas: {{ int .replicas }}
  {{- else if not $workload.autoscale }}
  replicas: {{ int $.Values.epinio.replicaCount }}
  {{- end }}
  {{- if or (not $web) (eq $workload.healthCheck "none") }}
  # With no probe, staying up for a moment is the only sign of health.
  minReadySeconds: 3
  {{- end }}
  revisionHistoryLimit: 1
  strategy:
    {{- if .recreate }}
    type: Recreate
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
    {{- end }}
  selector:
    matchLabels:
      {{- include "app.selector" (list $ .type) | nindent 6 }}
  template:
    {{- include "app.pod" (list $ .) | nindent 4 }}
{{- if .budget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "app.metadata" (list $ .name) | nindent 2 }}
spec:
  maxUnavailable: 1
  # Otherwise an app that crashes would hold up a drain forever.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "app.selector" (list $ .type) | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}

{{- include "app.each" (list . "app.deployments") }}
{{- $workload := .Values.workload }}
{{- range $workload.tasks }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "app.metadata" (list $ .name) | nindent 2 }}
spec:
  schedule: {{ include "app.json" .schedule }}
  {{- with .timezone }}
  timeZone: {{ toJson . }}
  {{- end }}
  suspend: {{ eq (int .replicas) 0 }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata:
      labels:
        {{- include "app.labels" $ | nindent 8 }}
    spec:
      backoffLimit: 0
      {{- with .timeout }}
      activeDeadlineSeconds: {{ int64 . }}
      {{- end }}
      template:
        {{- include "app.pod" (list $ .) | nindent 8 }}
{{- end }}
{{- with $workload.autoscale }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "app.metadata" (list $ $workload.name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ toJson $workload.name }}}
  minReplicas: {{ int .min }}
  maxReplicas: {{ int .max }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int .cpu }}}
{{- end }}
