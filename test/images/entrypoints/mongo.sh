#!/bin/bash
# Makes MONGO_INITDB_ROOT_USERNAME in an empty data folder, on a server that listens only on the loopback.
set -eu
if [ ! -e /data/db/WiredTiger ]; then
  mongod --bind_ip 127.0.0.1 --quiet >/dev/null &
  mongosetup
  kill $!
  wait
fi
exec "$@" --auth --bind_ip_all
