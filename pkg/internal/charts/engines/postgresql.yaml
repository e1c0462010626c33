image: library/postgres
version: "18"
port: 5432
size: 1Gi
memory: 512Mi
scheme: postgresql
path: /app
details: {type: postgresql, username: app, database: app}
secretEnv: {POSTGRES_USER: username, POSTGRES_PASSWORD: password, POSTGRES_DB: database}
# Left to itself, initdb asks for no password on the loopback, which is where a forwarded port arrives.
# Images before 18 would keep the data in a volume of their own, which goes with the pod.
env: {POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256, PGDATA: "/var/lib/postgresql/{{ .Values.version }}/docker"}
imageVolume: data
# Data that was set up that way is corrected, and finished if its set-up was cut short.
start: |
  rules=$PGDATA/pg_hba.conf
  trusted='^(host.*(127\.0\.0\.1/32|::1/128)\s+)trust\s*$'
  if grep -Eqs "$trusted" "$rules"; then
    chmod 700 "$PGDATA"
    echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres >/dev/null 2>&1 || true
    grep '^host' "$rules" | grep -Eqv '127\.0\.0\.1/32|::1/128' || echo 'host all all all scram-sha-256' >>"$rules"
    sed -Ei "s#$trusted#\1scram-sha-256#" "$rules"
  fi
  # By default the log of a large import may take a whole GB of the volume.
  wal=$(df -Pm /var/lib/postgresql | { read -r _; read -r _ size _; echo $((size > 8192 ? 1024 : size > 256 ? size / 8 : 32)); })
  exec docker-entrypoint.sh postgres -c max_wal_size=${wal}MB \
    -c shared_buffers=$((MEMORY_MIB / 4))MB -c effective_cache_size=$((MEMORY_MIB * 3 / 4))MB
login: PGPASSWORD=$POSTGRES_PASSWORD psql -h "$HOSTNAME" -U "$POSTGRES_USER" -d "$POSTGRES_DB" -c 'SELECT 1'
probe: [pg_isready, --host, 127.0.0.1, --username, app, --quiet]
dataPath: /var/lib/postgresql
scratchPaths: [/var/run/postgresql]
