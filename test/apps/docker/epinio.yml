name: docker
configuration:
  environment: {OTHER: leaked}
staging:
  buildMode: dockerfile
  buildArgs: {GREETING: two words}
  buildSecrets: [TOKEN]
