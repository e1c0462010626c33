{{- define "app.secret" }}
{{- $root := index . 0 }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ toJson (index . 1) }}
  labels:
    {{- include "app.labels" $root | nindent 4 }}
    app.kubernetes.io/component: environment
  {{- if $root.Values.record }}
  # Old pods need theirs until they are gone. The plugin deletes it then.
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
data:
  {{- range $key, $value := index . 2 }}
  {{ toJson $key }}: {{ b64enc $value | toJson }}
  {{- end }}
{{- end }}

{{- $workload := .Values.workload }}
{{- if not $workload.externalSecrets }}
{{- with $workload.environmentSecret }}
{{- $variables := dict }}
{{- range $.Values.epinio.env }}{{ $_ := set $variables .name .value }}{{ end }}
{{- include "app.secret" (list $ . $variables) }}
{{- end }}
{{- with $workload.derivedSecret }}
{{- include "app.secret" (list $ . $workload.derived) }}
{{- end }}
{{- end }}
