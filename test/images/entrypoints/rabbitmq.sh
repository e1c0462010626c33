#!/bin/bash
# Behaves as the official image does. The server itself reads RABBITMQ_DEFAULT_USER, RABBITMQ_DEFAULT_PASS and
# RABBITMQ_DEFAULT_VHOST. The variables that older images turned into a config file end the start.
for old in RABBITMQ_VM_MEMORY_HIGH_WATERMARK RABBITMQ_DEFAULT_USER_FILE RABBITMQ_DEFAULT_PASS_FILE; do
  if [ -n "${!old:-}" ]; then
    echo "$old is no longer supported" >&2
    exit 1
  fi
done
export RABBITMQ_MNESIA_BASE=/var/lib/rabbitmq/mnesia RABBITMQ_LOGS=- RABBITMQ_LOG_BASE=/tmp RABBITMQ_ENABLED_PLUGINS_FILE=/tmp/plugins
exec "$@"
