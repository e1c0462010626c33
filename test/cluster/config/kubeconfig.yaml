apiVersion: v1
kind: Config
current-context: epinio-test
contexts:
  - name: epinio-test
    context: {cluster: epinio-test, user: @NAME@}
clusters:
  - name: epinio-test
    cluster:
      server: https://127.0.0.1:@API_PORT@
      certificate-authority-data: @AUTHORITY@
users:
  - name: @NAME@
    user: {token: "@TOKEN@"}
