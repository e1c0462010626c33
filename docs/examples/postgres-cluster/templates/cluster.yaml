apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-login
  # This has the operator follow a new password at once.
  labels: {cnpg.io/reload: "true"}
type: kubernetes.io/basic-auth
data:
  username: {{ b64enc "app" }}
  password: {{ b64enc .Values.password | toJson }}
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: {{ .Release.Name }}
spec:
  imageName: {{ toJson .Values.image }}
  instances: {{ int .Values.instances }}
  storage: {size: {{ toJson .Values.size }}}
  smartShutdownTimeout: 10
  bootstrap:
    initdb: {database: app, owner: app, secret: {name: {{ .Release.Name }}-login}}
