#!/bin/bash
# Sets up an empty data folder from POSTGRES_USER, POSTGRES_PASSWORD and POSTGRES_DB, before anything listens.
# As in the official image, initdb trusts the loopback unless POSTGRES_INITDB_ARGS says otherwise, the database and the
# rule for other hosts come later, and a folder that has PG_VERSION is never looked at again.
set -eu
mkdir -p "$PGDATA"
chmod 700 "$PGDATA"
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  read -ra options <<<"${POSTGRES_INITDB_ARGS:-}"
  initdb --no-sync --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD") "${options[@]}"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  echo "CREATE DATABASE \"$POSTGRES_DB\"" | postgres --single postgres >/dev/null
fi
exec "$@" -k /var/run/postgresql
