apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: rabbitmq
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: RabbitMQ message broker
  description: One instance on one volume, with no replica.
  appVersion: "4.3"
  chart: builtin:rabbitmq
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, description: The size of the volume}
    memory: {type: quantity, minimum: 256Mi, maximum: 8Gi, default: 512Mi, description: The memory limit}
    version: {type: string, pattern: "[0-9]+\\.[0-9]+", immutable: true, description: "The server's version, if not 4.3"}
  operations:
    note: A backup of RabbitMQ has its queues, exchanges, bindings and policies, and no messages. A restore adds those, and removes nothing.
    console:
      inServer: true
      command: |
        [ $# != 0 ] || set -- list_queues
        exec rabbitmqctl --vhost app "$@"
    backup:
      inServer: true
      extension: json
      command: exec rabbitmqctl --quiet export_definitions -
    # The file's users are left out, since they would replace the password.
    restore:
      inServer: true
      command: |
        rabbitmqctl --quiet eval "
          {ok, Text} = file:read_file(\"$FILE\"),
          Ours = [<<\"users\">>, <<\"permissions\">>, <<\"topic_permissions\">>, <<\"global_parameters\">>],
          ok = rabbit_definitions:import_parsed(maps:without(Ours, rabbit_json:decode(Text)))." >/dev/null
    rotate:
      inServer: true
      command: rabbitmqctl --quiet change_password app "$NEW_PASSWORD" >/dev/null
