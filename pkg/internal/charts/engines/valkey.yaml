image: valkey/valkey:9
port: 6379
size: 1Gi
memory: 256Mi
scheme: redis
path: ""
details: {type: redis, username: default}
secretEnv: {VALKEY_PASSWORD: password}
# The password goes in through standard input, where a process list cannot show it.
command:
  - /bin/sh
  - -c
  - |
    exec valkey-server - --dir /data --appendonly yes <<END
    requirepass $VALKEY_PASSWORD
    END
dataPath: /data
