version: "3.9"
name: my_shop
x-api: &api
  build:
    context: ./api
    dockerfile: Dockerfile.prod
    target: run
    args: {NODE_VERSION: 22, NPM_TOKEN: "${NPM}"}
  environment:
    DATABASE_URL: postgres://shop:hush@db:5432/shop
    REDIS_URL: redis://cache:6379
services:
  web:
    build: ./web
    ports: ["${WEB_PORT}:3000", "9229:9229"]
    depends_on: [api]
    environment:
      - API=http://api:4000/v1
      - LOG=${LOG:-info}
      - GREETING=Grüße, $$5 and $${apps.x}
      - STRIPE
    volumes: ["./web:/app", /app/node_modules]
    healthcheck:
      test: [CMD, curl, -f, "http://localhost:3000/healthz"]
    deploy:
      replicas: 2
      resources: {limits: {memory: 512M, cpus: "0.5"}}
    user: node
  api:
    <<: *api
    env_file: [api.env]
    depends_on:
      db: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}
    volumes: ["uploads:/data"]
    tmpfs: [/tmp]
    stop_grace_period: 1m
  migrate:
    <<: *api
    command: npm run migrate
  mail_worker:
    <<: *api
    command: node work.js
    depends_on:
      migrate: {condition: service_completed_successfully}
    environment:
      PGHOST: db
      PGUSER: shop
      PGPASSWORD: hush
      DB_PORT: 5432
      BROKER: redis://cache:6379/1
      MAIL_LOGIN: ${MAIL:?}
      SESSION_SECRET: hush
      SEARCH: search:7700
    healthcheck: {test: pgrep node}
  search:
    image: getmeili/meilisearch:v1
    command: meilisearch --master-key=hush
    expose: [7700]
  db:
    image: postgres:16-alpine
    environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: hush}
    volumes: ["pg:/var/lib/postgresql/data", "./init.sql:/docker-entrypoint-initdb.d/init.sql"]
  cache:
    image: redis:7
    command: redis-server --appendonly yes
  debug:
    image: busybox
    profiles: [tools]
volumes: {pg: , uploads: }
