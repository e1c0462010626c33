# What the user dev asks of the API server, for tests that count calls or prove that nothing was written.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, users: [dev]}
  - {level: None}
