image: library/rabbitmq
version: "4.3"
port: 5672
size: 1Gi
memory: 512Mi
scheme: amqp
path: /app
details: {type: rabbitmq, username: app, virtual-host: app}
secretEnv: {RABBITMQ_DEFAULT_USER: username, RABBITMQ_DEFAULT_PASS: password, RABBITMQ_DEFAULT_VHOST: virtual-host}
# Erlang refuses a cookie that the group can read, which fsGroup may have brought about.
start: |
  chmod -f 600 /var/lib/rabbitmq/.erlang.cookie || true
  export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="-rabbit total_memory_available_override_value $((MEMORY_MIB * 1048576))"
  exec docker-entrypoint.sh rabbitmq-server
env: {HOME: /var/lib/rabbitmq}
dataPath: /var/lib/rabbitmq
