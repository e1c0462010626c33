apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: mariadb
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: MariaDB database, which speaks the MySQL protocol
  description: One instance on one volume, with no replica.
  appVersion: "12.3"
  chart: builtin:mariadb
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, description: The size of the volume}
    memory: {type: quantity, minimum: 256Mi, maximum: 8Gi, default: 512Mi, description: The memory limit}
    version: {type: string, pattern: "[0-9]+\\.[0-9]+", immutable: true, description: "The server's version, if not 12.3"}
  operations:
    setup: |
      login() {
        printf '[client]\nhost=%s\nport=%s\nuser=app\npassword=%s\ndefault-character-set=utf8mb4\nmax-allowed-packet=1G\n' \
          "$SERVICE_HOST" "$SERVICE_PORT" "$SERVICE_PASSWORD" >"$HOME/.my.cnf"
      }
    console:
      command: login && exec mariadb --database app "$@"
    backup:
      extension: sql
      command: login && exec mariadb-dump --single-transaction --routines --events --hex-blob --no-tablespaces app
    restore:
      command: |
        login
        refuse() { echo "$*" >&2; exit 65; }
        text() { gzip -dcf "$FILE"; }
        text >/dev/null || refuse 'The file is damaged.'
        text | grep -aqiE '^(CREATE|-- (MariaDB|MySQL) dump)' || refuse 'The file makes no table. It must be UTF-8 SQL.'
        ! text | head -n 5 | grep -aqE '^-- (MariaDB|MySQL) dump' || text | tail -n 3 | grep -aq '^-- Dump completed' ||
          refuse 'The dump is cut short.'
        longest=$(mariadb -Ne 'SELECT @@max_allowed_packet')
        gzip -dcf "$FILE" ${PREVIOUS:+"$PREVIOUS"} | LC_ALL=C awk -v longest="$longest" 'length($0) >= longest { exit 1 }' ||
          refuse "A row of the old or the new data is too large for this server. Run 'service update' first."
        # Clients with a transaction open would hold up the drop.
        mariadb -Ne 'SELECT CONCAT("KILL ", id, ";") FROM information_schema.processlist WHERE id != CONNECTION_ID()' |
          mariadb --force 2>/dev/null || true
        mariadb -e 'DROP DATABASE IF EXISTS app; CREATE DATABASE app'
        # Only an admin may make a view or a trigger in another's name.
        rm -f whole
        { text && : >read; } | { LC_ALL=C sed -E '/^(\/\*!5|CREATE DEFINER=)/s/DEFINER=`[^`]*`@`[^`]*`//' && mv read whole; } |
          mariadb --binary-mode app
        [ -e whole ]
    rotate:
      inServer: true
      command: |
        for password in "$NEW_PASSWORD" "$OLD_PASSWORD"; do
          ! MYSQL_PWD=$password mariadb -u root --socket /run/mysqld/mysqld.sock 2>/dev/null <<END || exit 0
        ALTER USER app@'%' IDENTIFIED BY '$NEW_PASSWORD';
        ALTER USER root@localhost IDENTIFIED BY '$NEW_PASSWORD';
        END
        done
        echo 'The server takes neither password.' >&2
        exit 1
