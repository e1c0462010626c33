apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: postgresql
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: PostgreSQL database
  description: One instance on one volume, with no replica.
  appVersion: "18"
  chart: builtin:postgresql
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, description: The size of the volume}
    memory: {type: quantity, minimum: 128Mi, maximum: 8Gi, default: 512Mi, description: The memory limit}
    version: {type: string, pattern: "1[4-9]|[2-9][0-9]", immutable: true, description: "The server's version, if not 18"}
  operations:
    setup: |
      export PGUSER=app PGDATABASE=app PGCONNECT_TIMEOUT=15 PGOPTIONS='-c client_min_messages=warning'
      login() { export PGHOST="$SERVICE_HOST" PGPORT="$SERVICE_PORT" PGPASSWORD="$SERVICE_PASSWORD"; }
      admin() { psql -X -qAt -v ON_ERROR_STOP=1 -d postgres "$@"; }
      export PGHOST=/var/run/postgresql
    console:
      inServer: true
      command: |
        [ -t 0 ] || set -- -v ON_ERROR_STOP=1 "$@"
        PGOPTIONS= exec psql "$@"
    backup:
      extension: dump
      command: |
        login
        admin -c "SELECT format('The database %I is not in the backup.', datname) FROM pg_database
          WHERE NOT datistemplate AND datname NOT IN ('postgres', 'app', 'app_restoring', 'app_replaced')" >&2
        exec pg_dump --format custom --lock-wait-timeout 120000
    # The file goes into a new database, which then takes the name of the old in one transaction.
    restore:
      atomic: true
      command: |
        login
        refuse() { echo "$*" >&2; exit 65; }
        if pg_restore --list "$FILE" >/dev/null 2>&1 || [ "$(head -c 5 "$FILE")" = PGDMP ]; then
          schema() { pg_restore --schema-only --file - "$FILE"; }
          load() { pg_restore --exit-on-error --no-tablespaces --jobs 2 --dbname app_restoring "$FILE"; }
        else
          schema() { gzip -dcf "$FILE"; }
          load() { schema | psql -X -q -v ON_ERROR_STOP=1 -d app_restoring >/dev/null; }
          schema >/dev/null
          ! schema | grep -aq '^\\c\(onnect\)\? ' ||
            refuse 'The file switches to another database. Dump a single one, without --create.'
          ! schema | head -n 5 | grep -aq '^-- PostgreSQL database dump' ||
            schema | tail -n 12 | grep -aq '^-- PostgreSQL database dump complete' || refuse 'The dump is cut short.'
        fi
        tidy() { admin -c 'DROP DATABASE IF EXISTS app_restoring (FORCE)' -c 'DROP DATABASE IF EXISTS app_replaced (FORCE)'; }
        trap 'tidy || true' EXIT
        trap 'exit 143' TERM
        tidy
        # Owners and grants are kept. A role that this server lacks is made, and cannot log in.
        schema | tr -d '\r' |
          sed -nE -e 's/^(ALTER .* OWNER TO|GRANT .* TO|REVOKE .* FROM) ([a-z0-9_]+|"[^"]+")( WITH GRANT OPTION)?;$/\2/p' \
            -e 's/^ALTER DEFAULT PRIVILEGES FOR ROLE ([^ ]+) .* (TO|FROM) ([^ ]+);$/\1\n\3/p' \
            -e 's/^CREATE POLICY .* TO ([a-z0-9_]+) .*/\1/p' |
          sort -u | sed 's/.*/CREATE ROLE &;/' | psql -X -q -d postgres >/dev/null 2>&1 || true
        admin -c 'CREATE DATABASE app_restoring TEMPLATE template0'
        # Building an index logs every page of its table again. Compressed, that takes less time and less of the volume.
        [ "$(admin -c "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'wal_compression'")" != t ] ||
          PGOPTIONS="$PGOPTIONS -c wal_compression=lz4"
        load
        [ "$(admin -d app_restoring -c "SELECT count(*) FROM pg_class WHERE oid >= 16384")" != 0 ] ||
          schema | grep -aq '^-- PostgreSQL database dump complete' || refuse 'The file makes no table. It must be UTF-8 SQL.'
        old=$(admin -c "SELECT oid FROM pg_database WHERE datname = 'app'")
        disconnect() { admin -c "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datid = $old" >/dev/null; }
        admin -c "INSERT INTO pg_db_role_setting SELECT (SELECT oid FROM pg_database WHERE datname = 'app_restoring'),
          setrole, setconfig FROM pg_db_role_setting WHERE setdatabase = $old"
        trap '' TERM
        for attempt in 1 2 3; do
          disconnect
          # The renaming holds back new clients, and waits a while for those that were quicker.
          (sleep 0.3 && disconnect) &
          ! admin -1 -c 'ALTER DATABASE app RENAME TO app_replaced' -c 'ALTER DATABASE app_restoring RENAME TO app' || exit 0
          # It may have been only the answer that was lost.
          now=$(admin -c "SELECT oid FROM pg_database WHERE datname = 'app'") || exit 75
          [ "$now" = "$old" ] || exit 0
        done
        exit 1
    rotate:
      inServer: true
      command: |
        printf '%s\n' '\set new `printf %s "$NEW_PASSWORD"`' "ALTER ROLE app PASSWORD :'new'" | admin
