{{- if .Values.namespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  {{- include "platform.owned" (dict "root" . "keep" true "labels" (dict "pod-security.kubernetes.io/enforce" "restricted")) | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: epinio-settings
  namespace: {{ .Release.Namespace }}
  {{- include "platform.owned" (dict "root" .) | nindent 2 }}
data: {{ toJson .Values.settings }}
{{- range .Values.catalog }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ .metadata.name }}
  namespace: {{ $.Release.Namespace }}
  {{- include "platform.owned" (dict "root" $ "labels" .metadata.labels) | nindent 2 }}
spec: {{ toJson .spec }}
{{- end }}
