# Every key is optional. "kubectl epinio init --schema" prints a schema for your editor.
name: %q

configuration:
  # instances: 2
  # memory: 512Mi
  # healthcheck: /healthz
  # routes: [shop.example.com]
  # environment:              # secrets belong in "app env set" or a configuration
  #   LOG_LEVEL: info
  # release: ./migrate        # must succeed before a new version is rolled out
  # processes:
  #   worker: {command: ./work}

# services:                   # created if missing, and bound; see "service catalog"
#   db: {catalog: postgresql}
