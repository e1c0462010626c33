# For your editor: kubectl epinio init --schema
name: project
configuration:
  services:
    - db
services:
  db:
    catalog: postgresql
apps:
  api:
    origin:
      exclude:
        - /apps/web/*
        - '!/apps/web/package.json'
        - /libs/unused/*
        - '!/libs/unused/package.json'
    configuration:
      command: [npm, start, --workspace, apps/api]
  web:
    origin:
      exclude:
        - /apps/api/*
        - '!/apps/api/package.json'
        - /libs/db/*
        - '!/libs/db/package.json'
        - /libs/types/*
        - '!/libs/types/package.json'
        - /libs/unused/*
        - '!/libs/unused/package.json'
    configuration:
      command: [npm, start, --workspace, apps/web]
# From [package.json app.json]
# apps/web: its build script. Buildpacks run only the one at the top, which has to call it if its files are there.
# libs/unused: it has no start script, and no app depends on it.
