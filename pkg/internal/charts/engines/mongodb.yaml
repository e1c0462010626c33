image: library/mongo
version: "8.0"
port: 27017
size: 1Gi
memory: 1Gi
scheme: mongodb
# The image makes its user in the database admin.
path: /app?authSource=admin
details: {type: mongodb, username: app, database: app, authentication-database: admin}
secretEnv: {MONGO_INITDB_ROOT_USERNAME: username, MONGO_INITDB_ROOT_PASSWORD: password}
# Without this, MongoDB 8 does not start on Linux 6.19 to 7.0.13.
env: {GLIBC_TUNABLES: glibc.pthread.rseq=1}
# The cache follows MongoDB's own rule: half of what is left after 1 GB, and about a quarter of a GB at least.
start: |
  cache=$((MEMORY_MIB > 1544 ? (MEMORY_MIB - 1024) / 2 : 260))
  exec docker-entrypoint.sh mongod --wiredTigerCacheSizeGB "$(printf %d.%03d $((cache / 1000)) $((cache % 1000)))"
dataPath: /data/db
scratchPaths: [/data/configdb]
