#!/bin/bash
# Behaves as the official image does. It sets up only a data folder that lacks the folder mysql, in steps that can be cut
# short: the system tables, where root has no password yet; then the users, on a temporary server with no TCP.
set -eu
[ "${1#-}" = "$1" ] || set -- mariadbd "$@"
[ "$1" = mariadbd ] || exec "$@"
data=/var/lib/mysql socket=/run/mysqld/mysqld.sock
for argument; do [ "${argument#--datadir=}" = "$argument" ] || data=${argument#*=}; done
server=(mariadbd --no-defaults --datadir="$data" --socket="$socket" --skip-name-resolve "${@:2}")
if [ ! -d "$data/mysql" ]; then
  : "${MARIADB_ROOT_PASSWORD:?a new database needs it}"
  mariadb-install-db --no-defaults --datadir="$data" --auth-root-authentication-method=normal --skip-test-db --skip-name-resolve >/dev/null
  "${server[@]}" --skip-networking &
  for _ in {1..30}; do
    ! mariadb --socket "$socket" -u root -e 'SELECT 1' &>/dev/null || break
    sleep 1
  done
  # Unless it is told otherwise, the image lets root in from anywhere.
  mariadb --socket "$socket" -u root <<END
DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
GRANT ALL ON *.* TO root@'${MARIADB_ROOT_HOST:-%}' IDENTIFIED BY '$MARIADB_ROOT_PASSWORD' WITH GRANT OPTION;
ALTER USER root@localhost IDENTIFIED BY '$MARIADB_ROOT_PASSWORD';
CREATE DATABASE \`$MARIADB_DATABASE\`;
GRANT ALL ON \`$MARIADB_DATABASE\`.* TO '$MARIADB_USER'@'%' IDENTIFIED BY '$MARIADB_PASSWORD';
END
  kill $!
  wait
fi
exec "${server[@]}"
