{{- /*
An image sets its server up only if the volume is empty, so a set-up that is cut short is never finished. A mark
therefore stays on the volume from its first use until the server has been seen to work. No client can have reached a
server with that mark, so the next start sets the remains aside and begins again.
*/ -}}
{{- define "service.start" -}}
set -e
(
  cd {{ .Values.dataPath }}
  files() { find . -mindepth 1 -maxdepth 1 ! -name lost+found ! -name '.setup-*' {{ with .Values.imageVolume }}! -name {{ . }} {{ end }}"$@"; }
  if [ -e .setup-unfinished ]; then
    echo 'The first start was cut short, so the server is set up again.'
    rm -rf .setup-remains
    mkdir .setup-remains
    files -exec mv {} .setup-remains \;
  elif ! files | grep -q .; then
    touch .setup-unfinished
    sync .
  fi
)
{{ .Values.start }}
{{- end }}

{{- /* While they set themselves up, the images' servers do not listen on the pod's address. */ -}}
{{- define "service.started" -}}
set -e
{{ .Values.login | default (printf ": </dev/tcp/$HOSTNAME/%d" (int .Values.port)) }}
cd {{ .Values.dataPath }}
rm -f .setup-unfinished
sync .
{{- end }}
