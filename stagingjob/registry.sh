# Shared by the scripts that talk to a registry.

# result WORD... is the line that the client waits for. Buildpacks cannot forge it, as they do not know the token.
result() { echo "===> RESULT $EPINIO_TOKEN $*"; }

fail() {
  result failed "$@"
  exit 1
}

if [ -n "${EPINIO_CA:-}" ]; then
  mkdir /tmp/authorities
  printf '%s\n' "$EPINIO_CA" >/tmp/authorities/registry.pem
  export SSL_CERT_DIR=/etc/ssl/certs:/tmp/authorities
fi

# announce reads the lifecycle's report.
announce() {
  while read -r key _ value; do
    [ "$key" != digest ] || result published "$(echo "$value" | tr -d '"')" "$(uname -m)"
  done </tmp/report.toml
}
