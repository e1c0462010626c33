{{- define "platform.kind" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower .kind }}s.application.epinio.io
  {{- /* Deleting a definition deletes every entry. The plugin does that only when none is left. */}}
  {{- include "platform.owned" (dict "root" .root "keep" true) | nindent 2 }}
spec:
  group: application.epinio.io
  scope: Namespaced
  names: {kind: {{ .kind }}, listKind: {{ .kind }}List, plural: {{ lower .kind }}s, singular: {{ lower .kind }}, categories: [epinio]}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        {{- range $title, $field := .columns }}
        - {name: {{ $title }}, type: string, jsonPath: .spec.{{ $field }}}
        {{- end }}
        - {name: Description, type: string, jsonPath: .spec.shortDescription}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object}
            spec:
              type: object
              required: [{{ .required }}]
              properties:
                shortDescription: {type: string}
                description: {type: string}
{{- end }}

{{- if has "AppChart" .Values.kinds }}
{{- include "platform.kind" (dict "root" . "kind" "AppChart" "required" "helmChart" "columns" (dict "Chart" "helmChart")) }}
                helmChart: {type: string, minLength: 1, description: "An archive's URL, or with helmRepo NAME[:VERSION]."}
                helmRepo: {type: string, pattern: "^((https?|oci)://.+)?$"}
                helmRepoSecret: {type: string, description: "A Secret with username, password and ca.crt."}
                values: {type: object, additionalProperties: {type: string}, description: Given to the chart as chartConfig.}
                settings:
                  {{- include "platform.settingsSchema" . | nindent 18 }}
{{- end }}

{{- if has "BuilderImage" .Values.kinds }}
{{- include "platform.kind" (dict "root" . "kind" "BuilderImage" "required" "image" "columns" (dict "Image" "image" "Default" "default")) }}
                image: {type: string, minLength: 1}
                default: {type: boolean}
{{- end }}

{{- if has "Service" .Values.kinds }}
{{- include "platform.kind" (dict "root" . "kind" "Service" "required" "chart" "columns" (dict "Chart" "chart" "Version" "appVersion")) }}
                name: {type: string}
                serviceIcon: {type: string}
                appVersion: {type: string}
                chart: {type: string, minLength: 1}
                chartVersion: {type: string}
                helmRepo:
                  type: object
                  properties:
                    name: {type: string}
                    url: {type: string, pattern: "^((https?|oci)://.+)?$"}
                    secret: {type: string, description: "A Secret with username, password and ca.crt."}
                values: {type: string, description: One YAML document. Users cannot set what it sets.}
                settings:
                  {{- include "platform.settingsSchema" . | nindent 18 }}
                generate:
                  type: array
                  items: {type: string}
                  description: Chart values that get a random password, which lasts as long as the data.
                connection:
                  type: object
                  required: [secret]
                  properties:
                    secret: {type: string, minLength: 1, description: A template of .Release.Name.}
                    service: {type: string, description: A template of .Release.Name. It gives host and port.}
                    keys: {type: object, additionalProperties: {type: string}, description: The Secret's key for each detail.}
                    values: {type: object, additionalProperties: {type: string}, description: A template for each detail.}
                operations:
                  type: object
                  description: Shell commands that run in the service's own image.
                  properties:
                    image: {type: string, description: "A template of .Settings. The default is the server's image."}
                    container: {type: string, description: "The server's container, where its pod has several."}
                    setup: {type: string, description: Runs before each command.}
                    note: {type: string, description: Tells users what a backup leaves out.}
                    {{- range $operation := list "console" "backup" "restore" "rotate" }}
                    {{ $operation }}:
                      type: object
                      required: [command]
                      properties:
                        command: {type: string, minLength: 1}
                        inServer: {type: boolean, description: "Run it in the server's container, not in a pod of its own."}
                        {{- if eq $operation "backup" }}
                        extension: {type: string, description: The ending of its files' names.}
                        {{- else if eq $operation "restore" }}
                        atomic: {type: boolean, description: "If it fails, it has changed nothing."}
                        {{- end }}
                    {{- end }}
                namespaceSelector:
                  type: object
                  description: The namespaces that are offered the entry.
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
{{- end }}
