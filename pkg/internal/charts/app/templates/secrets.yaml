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
  {{- if ($root.stable | default $root.Values).record }}
  # Old pods need theirs until they are gone. The plugin deletes it then.
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
data:
  {{- range $key, $value := index . 2 }}
  {{ toJson $key }}: {{ b64enc $value | toJson }}
  {{- end }}
{{- end }}

{{- /* A canary needs only those that differ from the app's. */}}
{{- define "app.secrets" }}
{{- $workload := .Values.workload }}{{ $stable := (.stable).workload | default dict }}
{{- if not $workload.externalSecrets }}
{{- if and $workload.environmentSecret (ne $workload.environmentSecret ($stable.environmentSecret | default "")) }}
{{- $variables := dict }}
{{- range .Values.epinio.env }}{{ $_ := set $variables .name .value }}{{ end }}
{{- include "app.secret" (list . $workload.environmentSecret $variables) }}
{{- end }}
{{- if and $workload.derivedSecret (ne $workload.derivedSecret ($stable.derivedSecret | default "")) }}
{{- include "app.secret" (list . $workload.derivedSecret $workload.derived) }}
{{- end }}
{{- end }}
{{- end }}

{{- include "app.each" (list . "app.secrets") }}
