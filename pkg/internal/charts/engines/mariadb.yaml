image: library/mariadb
version: "12.3"
port: 3306
size: 1Gi
memory: 512Mi
scheme: mysql
path: /app
details: {type: mysql, username: app, database: app}
secretEnv: {MARIADB_USER: username, MARIADB_PASSWORD: password, MARIADB_DATABASE: database, MARIADB_ROOT_PASSWORD: password}
env: {MARIADB_ROOT_HOST: localhost}
# Below the mount point, where a volume's lost+found is not taken for a database.
# A dump spells a row out at twice its size, and its restore must not fail on that.
start: |
  exec docker-entrypoint.sh mariadbd --datadir=/var/lib/mysql/data --max-allowed-packet=1G \
    --innodb-buffer-pool-size=$((MEMORY_MIB / 2))M
login: MYSQL_PWD=$MARIADB_PASSWORD mariadb -h "$HOSTNAME" -u "$MARIADB_USER" -e 'SELECT 1' "$MARIADB_DATABASE"
dataPath: /var/lib/mysql
scratchPaths: [/run/mysqld]
