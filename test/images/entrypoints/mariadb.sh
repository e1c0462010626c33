#!/bin/bash
# Sets up an empty data folder from MARIADB_USER, MARIADB_PASSWORD, MARIADB_DATABASE and MARIADB_ROOT_PASSWORD.
set -eu
[ "${1#-}" = "$1" ] || set -- mariadbd "$@"
data=/var/lib/mysql
for argument; do [ "${argument#--datadir=}" = "$argument" ] || data=${argument#*=}; done
if [ ! -d "$data/mysql" ]; then
  mariadb-install-db --no-defaults --datadir="$data" --auth-root-authentication-method=normal --skip-test-db --skip-name-resolve >/dev/null
  mariadbd --no-defaults --datadir="$data" --bootstrap <<END
FLUSH PRIVILEGES;
DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
ALTER USER root@localhost IDENTIFIED BY '$MARIADB_ROOT_PASSWORD';
CREATE DATABASE \`$MARIADB_DATABASE\`;
GRANT ALL ON \`$MARIADB_DATABASE\`.* TO '$MARIADB_USER'@'%' IDENTIFIED BY '$MARIADB_PASSWORD';
END
fi
exec "$1" --no-defaults --datadir="$data" --socket=/run/mysqld/mysqld.sock --skip-name-resolve "${@:2}"
