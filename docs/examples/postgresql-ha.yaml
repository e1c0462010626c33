apiVersion: application.epinio.io/v1
kind: Service
metadata: {name: postgresql-ha}
spec:
  shortDescription: Replicated PostgreSQL, by CloudNativePG
  chart: https://charts.example.com/postgres-cluster-1.0.0.tgz
  values: |
    image: ghcr.io/cloudnative-pg/postgresql:18
  settings:
    instances: {type: integer, minimum: "2", maximum: "5", default: "3"}
    size: {type: quantity, minimum: 1Gi, maximum: 100Gi, default: 5Gi}
  generate: [password]
  connection:
    secret: "{{ .Release.Name }}-login"
    service: "{{ .Release.Name }}-rw"
    values:
      type: postgresql
      uri: "postgresql://{{ escape .username }}:{{ escape .password }}@{{ .host }}:{{ .port }}/app"
  operations:
    image: ghcr.io/cloudnative-pg/postgresql:18
    setup: export PGHOST="$SERVICE_HOST" PGUSER=app PGPASSWORD="$SERVICE_PASSWORD" PGDATABASE=app
    console: {command: exec psql "$@"}
    backup: {command: exec pg_dump --format custom, extension: dump}
    # This fails before it has changed anything if the file is damaged. After any other failure the old data is put back.
    restore:
      command: |
        pg_restore --file /dev/null "$FILE" || exit 65
        psql -X -q -c 'DROP OWNED BY app CASCADE'
        pg_restore --no-owner --no-acl --exit-on-error --dbname app "$FILE"
    # The operator gives the server the Secret's password. This only waits for that.
    rotate:
      command: PGPASSWORD=$NEW_PASSWORD psql -X -c 'SELECT 1' >/dev/null
