#!/bin/bash
# Behaves as the official image does. It makes the first user only in a folder that no server has touched, on a temporary
# server that listens on the loopback and asks for no password. The real one asks for one only if a user is named.
set -eu
[ "$1" = mongod ] || exec "$@"
[ -n "${MONGO_INITDB_ROOT_USERNAME:-}" ] || exec "$@" --bind_ip_all
if [ ! -e /data/db/WiredTiger ] && [ ! -e /data/db/journal ]; then
  "$@" --bind_ip 127.0.0.1 --quiet >/dev/null &
  mongosh --quiet 'mongodb://127.0.0.1/admin?serverSelectionTimeoutMS=90000' --eval 'db.createUser({
    user: process.env.MONGO_INITDB_ROOT_USERNAME, pwd: process.env.MONGO_INITDB_ROOT_PASSWORD, roles: ["root"]})'
  kill $!
  wait
fi
exec "$@" --auth --bind_ip_all
