{{- $labels := dict "app.kubernetes.io/instance" .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-auth, labels: {{ toJson $labels }}}
type: kubernetes.io/basic-auth
stringData:
  username: {{ .Values.epinio.serviceName }}
  password: {{ randAlphaNum 16 }}
  said: {{ printf "%v %v" .Values.greeting .Values.tuning.size | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-internal, labels: {{ toJson $labels }}}
stringData: {root: not-for-apps}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}, labels: {{ toJson $labels }}}
spec:
  selector: {{ toJson $labels }}
  ports: [{port: 7000, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: kv
          image: {{ .Values.image }}
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
