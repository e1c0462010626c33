version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage:
  filesystem: {rootdirectory: /var/lib/private-registry}
  delete: {enabled: true}
auth:
  htpasswd: {realm: private, path: private.htpasswd}
http:
  addr: ":@PRIVATE_REGISTRY_PORT@"
  tls: {certificate: private.crt, key: private.key}
