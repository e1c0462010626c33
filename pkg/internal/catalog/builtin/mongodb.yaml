apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: mongodb
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: MongoDB document database
  description: One instance on one volume, with no replica.
  appVersion: "8.0"
  chart: builtin:mongodb
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, description: The size of the volume}
    memory: {type: quantity, minimum: 512Mi, maximum: 8Gi, default: 1Gi, description: The memory limit}
    version: {type: string, pattern: "[0-9]+\\.[0-9]+", immutable: true, description: "The server's version, if not 8.0"}
  operations:
    note: MongoDB takes no snapshot, so a backup may have only some of what is written meanwhile.
    setup: |
      as_app() {
        program=$1
        shift
        "$program" --host "$SERVICE_HOST" --port "$SERVICE_PORT" -u app -p "$SERVICE_PASSWORD" --authenticationDatabase admin "$@"
      }
      quietly() { "$@" 2>remarks || { tail -n 5 remarks >&2; return 1; }; }
    console:
      command: as_app mongosh --quiet app "$@"
    backup:
      extension: archive
      command: quietly as_app mongodump --archive
    # The file's users are left out, since they would replace the password.
    restore:
      command: |
        load() { quietly as_app mongorestore --archive --nsExclude 'admin.*' --nsExclude 'config.*' --stopOnError "$@"; }
        gzip -dcf "$FILE" >/dev/null && gzip -dcf "$FILE" | load --dryRun --verbose || exit 65
        grep -q 'archive prelude .\?app\.' remarks ||
          echo 'The file has no database app, which is the one in the URI of bound apps. Its databases keep their names.' >&2
        as_app mongosh --quiet --eval 'db.getMongo().getDBNames().filter(name => !["admin", "config", "local"].includes(name))
          .forEach(name => db.getSiblingDB(name).dropDatabase())' </dev/null >/dev/null
        gzip -dcf "$FILE" | load
    rotate:
      command: |
        for SERVICE_PASSWORD in "$NEW_PASSWORD" "$OLD_PASSWORD"; do
          ! as_app mongosh --quiet admin --eval 'db.changeUserPassword("app", process.env.NEW_PASSWORD)' >/dev/null 2>&1 || exit 0
        done
        echo 'The server takes neither password.' >&2
        exit 1
