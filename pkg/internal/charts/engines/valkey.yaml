image: valkey/valkey
version: "9"
port: 6379
size: 1Gi
memory: 256Mi
scheme: redis
path: ""
details: {type: redis, username: default}
secretEnv: {VALKEY_PASSWORD: password}
# The password goes in through standard input, where a process list cannot show it.
# A third of the memory is left for buffers, and for the copy that rewrites the file. A full server refuses writes.
command:
  - /bin/sh
  - -c
  - |
    exec valkey-server - --dir /data --appendonly yes --maxmemory $((MEMORY_MIB * 2 / 3))mb <<END
    requirepass $VALKEY_PASSWORD
    END
dataPath: /data
