# For your editor: kubectl epinio init --schema
name: gr-e-app
configuration:
  instances: 2
  environment:
    LOG: info
    TEXT: $${apps.a.url} grüß
    WORKERS: "5"
  required_env:
    - API_TOKEN
    - MAIL_FROM
    - SESSION
  memory: 1Gi
  processes:
    clock:
      instances: 1
    console:
      instances: 0
    worker:
      instances: 0
services:
  db:
    catalog: postgresql
  jobs:
    catalog: valkey
  queue:
    catalog: rabbitmq
environments:
  preview:
    configuration:
      instances: 1
      environment:
        LOG: debug
    seed:
      command: [rake, 'db:seed']
# From [Procfile app.json]
# app.json: the value of API_TOKEN, which looks like a secret. Pass it to the first push, with -e.
# app.json: EXTRA, which is optional and has no value.
# app.json: the generator of SESSION. Pass -e "SESSION=$(openssl rand -hex 32)" to the first push.
# app.json: the variable JOBS_URL of heroku-redis. The app gets JOBS_URI instead.
# app.json: the options of heroku-redis (timeout). See the settings: kubectl epinio service catalog valkey
# app.json: the variable CLOUDAMQP_URL of cloudamqp. The app gets AMQP_URL instead.
# app.json: the add-on papertrail. Order it from its maker, and set its variables with 'app env set'.
# app.json: the add-on jawsdb, since there is a service db already. Add it under another name.
# app.json: the size private-s of worker. Set its memory.
# app.json: the formation of x, which the Procfile does not have.
# app.json: postdeploy now seeds previews. Anywhere else, run it once with 'run'.
# app.json: the script pr-predestroy.
# app.json: the environment test, which is for Heroku's own CI.
# app.json: buildpacks. The builder detects them; to choose, list them in a project.toml.
# app.json: stack. Choose a builder instead, as staging.builder.
