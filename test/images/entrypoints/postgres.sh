#!/bin/bash
# Behaves as the official image does. It sets up only a folder that lacks PG_VERSION, in steps that can be cut short:
# initdb, which trusts the loopback unless POSTGRES_INITDB_ARGS says otherwise; the rule for other hosts; and the
# database, on a temporary server with no TCP.
set -eu
[ "$1" = postgres ] || exec "$@"
mkdir -p "$PGDATA"
chmod 700 "$PGDATA"
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  : "${POSTGRES_PASSWORD:?a new database needs it}"
  read -ra options <<<"${POSTGRES_INITDB_ARGS:-}"
  initdb --no-sync --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD") "${options[@]}"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
  echo "unix_socket_directories = '/var/run/postgresql'" >>"$PGDATA/postgresql.conf"
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  pg_ctl --wait --options "${*:2} -c listen_addresses=''" start
  psql -h /var/run/postgresql -U "$POSTGRES_USER" -d postgres -c "CREATE DATABASE \"$POSTGRES_DB\""
  pg_ctl --wait --mode fast stop
fi
exec "$@" -k /var/run/postgresql
