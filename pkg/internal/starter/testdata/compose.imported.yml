# For your editor: kubectl epinio init --schema
name: my-shop
services:
  cache:
    catalog: valkey
  db:
    catalog: postgresql
    settings:
      version: "16"
apps:
  api:
    origin:
      path: api
    staging:
      buildMode: dockerfile
      dockerfilePath: Dockerfile.prod
      target: run
      buildArgs:
        NODE_VERSION: "22"
        NPM_TOKEN: ""
    configuration:
      services:
        - cache
        - db
      routes: []
      port: 4000
      release: [npm, run, migrate]
      volumes:
        uploads:
          path: /data
      scratch:
        - /tmp
      shutdown: 1m0s
  mail-worker:
    origin:
      path: api
    staging:
      buildMode: dockerfile
      dockerfilePath: Dockerfile.prod
      target: run
      buildArgs:
        NODE_VERSION: "22"
        NPM_TOKEN: ""
    configuration:
      services:
        - cache
        - db
      environment:
        SEARCH: search:7700
      required_env:
        - MAIL_LOGIN
        - SESSION_SECRET
      routes: []
      healthcheck: none
      command: [node, work.js]
    needs:
      - api
  search:
    origin:
      container: getmeili/meilisearch:v1
    configuration:
      routes: []
      port: 7700
  web:
    origin:
      path: web
    staging:
      buildMode: dockerfile
    configuration:
      instances: 2
      environment:
        API: ${apps.api.internal_url}/v1
        GREETING: Grüße, $5 and $${apps.x}
        LOG: info
      required_env:
        - STRIPE
      port: 3000
      healthcheck: /healthz
      memory: 512Mi
      cpu: "0.5"
      ports:
        port-9229: 9229
    needs:
      - api
# From [compose.yaml]
# cache: its image, logins and data. It becomes the catalog's valkey, with a password of its own.
# cache: command.
# db: its image, logins and data. It becomes the catalog's postgresql, with a password of its own.
# db: the files at /docker-entrypoint-initdb.d/init.sql. Load them with 'service console', or a release command.
# migrate: all but its command, which is now the release command of api.
# api: its env_file. Pass that to the first push, with --env-file.
# api: the value of the build argument NPM_TOKEN. It is taken from the app's variable: pass that with -e.
# mail_worker: the address in SEARCH. Other apps reach the first port of search as search:80.
# mail_worker: the variables that lead to its databases. The app has to read others: BROKER is now CACHE_URI, PGHOST is now DB_HOST, PGPASSWORD is now DB_PASSWORD, PGUSER is now DB_USERNAME.
# mail_worker: the values of MAIL_LOGIN, SESSION_SECRET. Pass them to the first push, with -e or --env-file.
# mail_worker: the value of the build argument NPM_TOKEN. It is taken from the app's variable: pass that with -e.
# mail_worker: its health check, which is no HTTP request to its port.
# search: its command, which has a variable of the shell or a secret in it. Add it by hand.
# web: the values of STRIPE. Pass them to the first push, with -e or --env-file.
# web: publishing any port but 3000. Other apps can reach the rest.
# web: the files of this machine at /app. The image has to have them.
# web: the volume with no name at /app/node_modules.
# web: user.
# debug, which runs only with a profile.
