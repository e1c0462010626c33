name: board

apps:
  web:
    origin: {path: web}
    configuration:
      environment:
        API_URL: ${apps.api.internal_url}
  api:
    # The API and the worker both need lib/, so each has this whole folder, without what is the others'.
    origin: {exclude: [/web, /worker]}
    configuration:
      command: node api/server.js
      release: node api/migrate.js
      routes: []
      services: [db, cache]
      environment:
        WEB_URL: ${apps.web.url}
  worker:
    origin: {exclude: [/web, /api]}
    configuration:
      instances: 0
      routes: []
      services: [cache]
      processes:
        count: {command: node worker/count.js}

services:
  db: {catalog: postgresql, settings: {size: 1Gi}}
  cache: {catalog: valkey}
