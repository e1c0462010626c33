apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: valkey
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: Valkey key-value store, which speaks the Redis protocol
  description: One instance on one volume, with no replica.
  appVersion: "9"
  chart: builtin:valkey
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, description: The size of the volume}
    memory: {type: quantity, minimum: 64Mi, maximum: 8Gi, default: 256Mi, description: The memory limit}
    version: {type: string, pattern: "[0-9]+(\\.[0-9]+)?", immutable: true, description: "The server's version, if not 9"}
  operations:
    setup: |
      export REDISCLI_AUTH="$SERVICE_PASSWORD"
      server() { valkey-cli -e -h "$SERVICE_HOST" -p "$SERVICE_PORT" "$@"; }
    console:
      command: server "$@"
    backup:
      extension: rdb
      command: server --rdb - 2>remarks || { cat remarks >&2; exit 1; }
    # A server of our own reads the file, and the real one follows it for a moment. That takes all keys at once.
    restore:
      command: |
        refuse() { echo "$*" >&2; exit 65; }
        own() { valkey-cli -e "$@"; }
        info() { "$1" info "$2" | tr -d '\r' | sed -n "s/^$3://p"; }
        ln -s "$FILE" dump.rdb
        echo "requirepass $SERVICE_PASSWORD" | valkey-server - --save '' --repl-diskless-sync-delay 0 >log &
        helper=$!
        until [ "$(info own persistence loading 2>/dev/null)" = 0 ]; do
          kill -0 "$helper" 2>/dev/null || refuse "$(grep ' # ' log | grep -v WARNING | tail -n 4)
        This is no RDB file that the server can read, or it does not fit its memory."
          sleep 0.1
        done
        [ "$(info own memory used_memory)" -lt "$(info server memory maxmemory)" ] || [ "$(info server memory maxmemory)" = 0 ] ||
          refuse 'The data does not fit. Give the service more memory.'
        lead() { server replicaof no one && server config set masterauth '' replica-read-only yes; }
        trap 'lead >/dev/null; kill "$helper"' EXIT
        trap 'exit 143' TERM
        # Should this pod be lost, the server still takes writes until the next puts that right.
        printf %s "$SERVICE_PASSWORD" | server -x config set replica-read-only no masterauth >/dev/null
        server replicaof "$(hostname -i | cut -d ' ' -f 1)" 6379 >/dev/null
        waited=0
        until [ "$(info server replication master_link_status)" = up ]; do
          [ "$(info server replication role)" = slave ] || { echo 'The server was restarted.' >&2; exit 1; }
          [ "$(info own replication connected_slaves)" != 0 ] || [ $((waited += 1)) -lt 300 ] ||
            refuse 'The server cannot reach this pod. A NetworkPolicy may forbid that.'
          sleep 0.1
        done
        # Until its own file is written, a restart would bring the old data back.
        while server info persistence | grep -Eq '^aof_rewrite_(in_progress|scheduled):1'; do sleep 0.1; done
        [ "$(info server persistence aof_last_bgrewrite_status)" = ok ]
    rotate:
      inServer: true
      command: |
        for password in "$NEW_PASSWORD" "$OLD_PASSWORD"; do
          ! printf %s "$NEW_PASSWORD" | REDISCLI_AUTH=$password valkey-cli -e -x config set requirepass >/dev/null 2>&1 || exit 0
        done
        echo 'The server takes neither password.' >&2
        exit 1
