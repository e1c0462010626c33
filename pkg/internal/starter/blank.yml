# Every key is optional. For your editor: kubectl epinio init --schema
name: %q

configuration:
  # instances: 2
  # memory: 1Gi
  # healthcheck: /healthz
  # routes: [shop.example.com]
  # environment:              # secrets belong in "app env set"
  #   LOG_LEVEL: info
  # release: ./migrate        # must succeed before a new version is rolled out
  # processes:
  #   worker: {command: ./work}

# services:                   # created and bound; see "service catalog"
#   db: {catalog: postgresql}
