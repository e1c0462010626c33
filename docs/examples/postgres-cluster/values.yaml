image: ghcr.io/cloudnative-pg/postgresql:18
instances: 3
size: 5Gi
password: ""
