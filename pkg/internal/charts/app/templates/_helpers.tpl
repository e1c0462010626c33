{{- /* Users' text reaches YAML only through app.json or b64enc, and checked names through toJson. */ -}}

{{- /* app.json also escapes what JSON leaves as it is, and YAML refuses or takes for a line break. */ -}}
{{- define "app.json" -}}
{{- $json := toJson . }}
{{- range regexFindAll `[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]` $json -1 | uniq }}
{{- $json = replace . (printf "%+q" . | trimAll `"`) $json }}
{{- end }}
{{- $json }}
{{- end }}

{{- define "app.labels" -}}
app.kubernetes.io/name: {{ toJson .Values.epinio.appName }}
app.kubernetes.io/part-of: {{ toJson .Release.Namespace }}
epinio.io/app: {{ toJson .Values.epinio.appName }}
{{- end }}

{{- /* app.metadata takes the root context and the object's name. */ -}}
{{- define "app.metadata" -}}
name: {{ toJson (index . 1) }}
labels:
  {{- include "app.labels" (index . 0) | nindent 2 }}
  app.kubernetes.io/component: application
{{- end }}

{{- /* app.selector takes the root context and a process type. */ -}}
{{- define "app.selector" -}}
app.kubernetes.io/name: {{ toJson (index . 0).Values.epinio.appName }}
app.kubernetes.io/component: application
epinio.io/process: {{ toJson (index . 1) }}
{{- end }}

{{- /* app.pod takes the root context and a process or a task. */ -}}
{{- define "app.pod" -}}
{{- $root := index . 0 }}{{ $process := index . 1 }}
{{- $epinio := $root.Values.epinio }}{{ $workload := $root.Values.workload -}}
metadata:
  labels:
    {{- include "app.labels" $root | nindent 4 }}
    app.kubernetes.io/component: application
    epinio.io/process: {{ toJson $process.type }}
    {{- with $epinio.stageID }}
    epinio.io/stage-id: {{ toJson . }}
    {{- end }}
  annotations:
    kubectl.kubernetes.io/default-container: {{ toJson $process.type }}
    {{- with $epinio.start }}
    epinio.io/start: {{ toJson . }}
    {{- end }}
    {{- with $workload.bindings }}
    epinio.io/bindings: {{ toJson . }}
    {{- end }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- if $process.schedule }}
  restartPolicy: Never
  {{- end }}
  securityContext:
    seccompProfile: {type: RuntimeDefault}
    {{- if not $workload.identity.root }}
    runAsNonRoot: true
    {{- end }}
    {{- with $workload.identity.uid }}
    runAsUser: {{ int64 . }}
    runAsGroup: {{ int64 $workload.identity.gid }}
    {{- end }}
  {{- with $workload.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- range $key, $value := $workload.placement }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  containers:
    - name: {{ toJson $process.type }}
      image: {{ toJson $epinio.imageURL }}
      {{- with $process.command }}
      command: {{ include "app.json" . }}
      {{- end }}
      resources: {{ toJson $process.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        {{- if not $workload.identity.root }}
        capabilities: {drop: [ALL]}
        {{- end }}
      env:
        - name: PORT
          value: "{{ int $workload.port }}"
        {{- range $workload.variables }}
        - {{ toJson . }}
        {{- end }}
      {{- with $workload.environmentSecret }}
      envFrom:
        - secretRef: {name: {{ toJson . }}}
      {{- end }}
      {{- if eq $process.type "web" }}
      ports:
        - name: http
          containerPort: {{ int $workload.port }}
      {{- if ne $workload.healthCheck "none" }}
      readinessProbe:
        {{- if eq $workload.healthCheck "port" }}
        tcpSocket: {port: http}
        timeoutSeconds: 3
        {{- else }}
        httpGet:
          port: http
          path: {{ include "app.json" $workload.healthCheck }}
          {{- with $workload.healthHost }}
          httpHeaders: [{name: Host, value: {{ toJson . }}}]
          {{- end }}
        timeoutSeconds: 10
        {{- end }}
        periodSeconds: 1
        failureThreshold: 5
      {{- end }}
      # Proxies learn late that a pod is going, so it serves a little longer.
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
  {{- with $workload.mounts }}
      volumeMounts:
        {{- range $i, $mount := . }}
        - name: binding-{{ $i }}
          mountPath: {{ toJson $mount.path }}
          readOnly: true
        {{- end }}
  volumes:
    {{- range $i, $mount := . }}
    - name: binding-{{ $i }}
      projected:
        sources: {{ toJson $mount.sources }}
    {{- end }}
  {{- end }}
{{- end }}
