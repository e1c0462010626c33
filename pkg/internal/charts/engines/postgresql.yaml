image: library/postgres:18
port: 5432
size: 1Gi
memory: 512Mi
scheme: postgresql
path: /app
details: {type: postgresql, username: app, database: app}
secretEnv: {POSTGRES_USER: username, POSTGRES_PASSWORD: password, POSTGRES_DB: database}
probe: [pg_isready, --host, 127.0.0.1, --username, app, --quiet]
dataPath: /var/lib/postgresql
scratchPaths: [/var/run/postgresql]
