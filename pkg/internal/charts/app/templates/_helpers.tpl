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

{{- /* app.each renders a template for the app, and again for its canary, whose context has the app's values as stable. */ -}}
{{- define "app.each" -}}
{{- $root := index . 0 }}{{ $template := index . 1 }}
{{- include $template $root }}
{{- with $root.Values.workload.canary }}
{{- include $template (dict "Values" .values "Release" $root.Release "stable" $root.Values) }}
{{- end }}
{{- end }}

{{- define "app.component" -}}
app.kubernetes.io/component: {{ if .stable }}canary{{ else }}application{{ end }}
{{- end }}

{{- /* app.marks writes users' labels or annotations, one on a line. */ -}}
{{- define "app.marks" -}}
{{- range $key, $value := . }}
{{ toJson $key }}: {{ include "app.json" $value }}
{{- end }}
{{- end }}

{{- /* app.metadata takes the root context and the object's name. */ -}}
{{- define "app.metadata" -}}
name: {{ toJson (index . 1) }}
labels:
  {{- include "app.labels" (index . 0) | nindent 2 }}
  {{ include "app.component" (index . 0) }}
{{- end }}

{{- /* app.selector takes the root context and a process type. */ -}}
{{- define "app.selector" -}}
app.kubernetes.io/name: {{ toJson (index . 0).Values.epinio.appName }}
{{ include "app.component" (index . 0) }}
epinio.io/process: {{ toJson (index . 1) }}
{{- end }}

{{- /* app.check takes the workload, and port or a path. */ -}}
{{- define "app.check" -}}
{{- if eq (index . 1) "port" -}}
tcpSocket: {port: http}
{{- else -}}
httpGet:
  port: http
  path: {{ include "app.json" (index . 1) }}
  {{- with (index . 0).healthHost }}
  httpHeaders: [{name: Host, value: {{ toJson . }}}]
  {{- end }}
{{- end }}
{{- end }}

{{- /* app.pod takes the root context and a process or a task. */ -}}
{{- define "app.pod" -}}
{{- $root := index . 0 }}{{ $process := index . 1 }}
{{- $epinio := $root.Values.epinio }}{{ $workload := $root.Values.workload }}
{{- $web := eq $process.type "web" -}}
metadata:
  labels:
    {{- include "app.labels" $root | nindent 4 }}
    {{ include "app.component" $root }}
    epinio.io/process: {{ toJson $process.type }}
    {{- with $epinio.stageID }}
    epinio.io/stage-id: {{ toJson . }}
    {{- end }}
    {{- include "app.marks" ($workload.labels).pods | indent 4 }}
  annotations:
    kubectl.kubernetes.io/default-container: {{ toJson $process.type }}
    {{- with $epinio.start }}
    epinio.io/start: {{ toJson . }}
    {{- end }}
    {{- with $process.start }}
    epinio.io/process-start: {{ toJson . }}
    {{- end }}
    {{- with $workload.bindings }}
    epinio.io/bindings: {{ toJson . }}
    {{- end }}
    {{- include "app.marks" ($workload.annotations).pods | indent 4 }}
spec:
  {{- with $workload.serviceAccount }}
  serviceAccountName: {{ toJson . }}
  {{- end }}
  {{- with $process.shutdown }}
  # The web process is told to stop only after the pause below.
  terminationGracePeriodSeconds: {{ add . (ternary 5 0 $web) }}
  {{- end }}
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
    {{- with $workload.volumeGroup }}
    fsGroup: {{ int64 . }}
    fsGroupChangePolicy: OnRootMismatch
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
  {{- $placement := deepCopy ($workload.placement | default dict) }}
  {{- if and $workload.spread (not $process.schedule) }}
  {{- $same := dict "matchLabels" (include "app.selector" (list $root $process.type) | fromYaml) }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector: {{ toJson $same }}
      matchLabelKeys: [pod-template-hash]
  {{- if $workload.spread.zones }}
  {{- /* A second constraint would void the first on nodes that have no zone. */}}
  {{- $term := dict "weight" 50 "podAffinityTerm" (dict "topologyKey" "topology.kubernetes.io/zone" "labelSelector" $same) }}
  {{- $apart := dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $term)) }}
  {{- $placement = merge $placement (dict "affinity" $apart) }}
  {{- end }}
  {{- end }}
  {{- range $key, $value := $placement }}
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
      {{- if $web }}
      ports:
        - name: http
          containerPort: {{ int $workload.port }}
        {{- range $name, $port := $workload.ports }}
        - {name: {{ toJson $name }}, containerPort: {{ int $port }}}
        {{- end }}
      {{- if ne $workload.healthCheck "none" }}
      readinessProbe:
        {{- include "app.check" (list $workload $workload.healthCheck) | nindent 8 }}
        timeoutSeconds: {{ $workload.healthTimeout | default (ternary 3 10 (eq $workload.healthCheck "port")) | int }}
        periodSeconds: 1
        failureThreshold: 5
      {{- end }}
      {{- with $workload.liveness }}
      # The liveness check begins only once it has passed, so a slow start is never killed.
      startupProbe:
        {{- include "app.check" (list $workload .check) | nindent 8 }}
        timeoutSeconds: {{ int .timeout }}
        periodSeconds: 1
        failureThreshold: 1000000
      livenessProbe:
        {{- include "app.check" (list $workload .check) | nindent 8 }}
        timeoutSeconds: {{ int .timeout }}
        periodSeconds: 5
        failureThreshold: 3
        # What hangs has no use for a long shutdown.
        terminationGracePeriodSeconds: 10
      {{- end }}
      # Proxies learn late that a pod is going, so it serves a little longer.
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
  {{- if or $workload.mounts $process.disks }}
      volumeMounts:
        {{- range $i, $mount := $workload.mounts }}
        - name: binding-{{ $i }}
          mountPath: {{ toJson $mount.path }}
          readOnly: true
        {{- end }}
        {{- range $i, $disk := $process.disks }}
        - {name: disk-{{ $i }}, mountPath: {{ include "app.json" $disk.path }}}
        {{- end }}
  volumes:
    {{- range $i, $mount := $workload.mounts }}
    - name: binding-{{ $i }}
      projected:
        sources: {{ toJson $mount.sources }}
    {{- end }}
    {{- range $i, $disk := $process.disks }}
    - name: disk-{{ $i }}
      {{- with $disk.claim }}
      persistentVolumeClaim: {claimName: {{ toJson . }}}
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
