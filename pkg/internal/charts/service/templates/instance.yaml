{{- /* One server on one volume. ../../engines has the values for each kind of server.
Their version is that of every instance that names none, so it can never change. */ -}}
{{- $epinio := .Values.epinio | default dict }}
{{- $host := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- define "service.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/component: service
{{- end }}
{{- /* With no password, someone else creates the Secret. */ -}}
{{- with .Values.password }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
  labels:
    {{- include "service.labels" $ | nindent 4 }}
data:
  {{- $details := dict "host" $host "port" (int $.Values.port | toString) "password" . }}
  {{- $details = merge $details $.Values.details }}
  {{- $_ := set $details "uri" (printf "%s://%s:%s@%s:%s%s" $.Values.scheme $details.username (urlquery .) $host $details.port $.Values.path) }}
  {{- range $key, $value := $details }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "service.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "service.labels" . | nindent 4 }}
  ports:
    - {name: tcp, port: {{ int .Values.port }}, targetPort: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "service.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}
  # Otherwise a pod that never got ready would block the update that fixes it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "service.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "service.labels" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        # Opening up every file at each mount would upset servers that check their modes.
        fsGroupChangePolicy: OnRootMismatch
        {{- if not $epinio.assignsUIDs }}
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        {{- end }}
      containers:
        - name: {{ .Chart.Name }}
          image: {{ printf "%s/%s:%s" ($epinio.imageMirror | default "docker.io") .Values.image .Values.version | toJson }}
          {{- if .Values.start }}
          command: [/bin/sh, -c, {{ include "service.start" . | toJson }}]
          {{- end }}
          {{- with .Values.command }}
          command: {{ toJson . }}
          {{- end }}
          {{- with .Values.args }}
          args: {{ toJson . }}
          {{- end }}
          env:
            # Left to themselves, most servers go by the node's memory, and are killed for it.
            - name: MEMORY_MIB
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: 1Mi}
            {{- range $name, $key := .Values.secretEnv }}
            - name: {{ $name }}
              valueFrom:
                secretKeyRef: {name: {{ $.Release.Name }}, key: {{ $key }}}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name }}, value: {{ tpl $value $ | toJson }}}
            {{- end }}
          ports:
            - {name: tcp, containerPort: {{ int .Values.port }}}
          {{- if .Values.start }}
          startupProbe:
            exec: {command: [bash, -c, {{ include "service.started" . | toJson }}]}
            periodSeconds: 1
            timeoutSeconds: 10
            # A long recovery must never be killed.
            failureThreshold: 1000000
          {{- end }}
          readinessProbe:
            {{- with .Values.probe }}
            exec: {command: {{ toJson . }}}
            {{- else }}
            tcpSocket: {port: tcp}
            {{- end }}
            periodSeconds: 2
            timeoutSeconds: 3
          resources:
            requests: {cpu: 50m, memory: {{ toJson .Values.memory }}}
            limits: {cpu: "2", memory: {{ toJson .Values.memory }}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: {{ .Values.dataPath }}}
            {{- range $i, $path := .Values.scratchPaths }}
            - {name: scratch-{{ $i }}, mountPath: {{ $path }}}
            {{- end }}
      {{- with .Values.scratchPaths }}
      volumes:
        {{- range $i, $_ := . }}
        - {name: scratch-{{ $i }}, emptyDir: {}}
        {{- end }}
      {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $epinio.storageClass }}
        storageClassName: {{ toJson . }}
        {{- end }}
        resources:
          requests: {storage: {{ toJson .Values.size }}}
