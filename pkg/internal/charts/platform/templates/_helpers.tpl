{{- /*
platform.owned takes the root context and any further labels. It spells out what Helm would add by itself,
so that "platform upgrade" can take over objects that kubectl or a GitOps tool has applied.
*/ -}}
{{- define "platform.owned" -}}
labels:
  app.kubernetes.io/managed-by: Helm
  app.kubernetes.io/part-of: kubectl-epinio
  {{- range $key, $value := .labels }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
annotations:
  meta.helm.sh/release-name: {{ .root.Release.Name }}
  meta.helm.sh/release-namespace: {{ .root.Release.Namespace }}
  {{- if .keep }}
  helm.sh/resource-policy: keep
  {{- end }}
{{- end }}

{{- define "platform.settingsSchema" -}}
type: object
description: The chart values that users may set, by key.
additionalProperties:
  type: object
  required: [type]
  properties:
    type: {type: string, enum: [string, bool, integer, number, quantity, map]}
    minimum: {type: string}
    maximum: {type: string}
    enum: {type: array, items: {type: string}}
    pattern: {type: string, description: A regular expression that the whole value must match.}
    default: {type: string}
    description: {type: string}
    immutable: {type: boolean, description: A service's setting that cannot change after creation.}
{{- end }}
