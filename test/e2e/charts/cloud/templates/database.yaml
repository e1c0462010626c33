apiVersion: cloud.example.com/v1
kind: Database
metadata: {name: {{ .Release.Name }}}
spec: {writeConnectionSecretTo: {{ .Release.Name }}-connection}
