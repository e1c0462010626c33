{{- range .Values.workload.volumes }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "app.metadata" (list $ .name) | nindent 2 }}
  annotations:
    # Neither an uninstall nor a rollback by Helm itself may destroy data.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ if .shared }}ReadWriteMany{{ else }}ReadWriteOnce{{ end }}]
  {{- with .class }}
  storageClassName: {{ toJson . }}
  {{- end }}
  resources:
    requests: {storage: {{ toJson .size }}}
{{- end }}
