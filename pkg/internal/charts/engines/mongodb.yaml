image: library/mongo:8.0
port: 27017
size: 1Gi
memory: 1Gi
scheme: mongodb
# The image makes its user in the database admin.
path: /app?authSource=admin
details: {type: mongodb, username: app, database: app, authentication-database: admin}
secretEnv: {MONGO_INITDB_ROOT_USERNAME: username, MONGO_INITDB_ROOT_PASSWORD: password}
start: exec docker-entrypoint.sh mongod
dataPath: /data/db
scratchPaths: [/data/configdb]
