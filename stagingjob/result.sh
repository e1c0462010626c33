# shellcheck shell=sh
# The start of every script that talks to a registry.

# result WORD... is the line that the client waits for. A build cannot forge it, as it does not know the token.
result() { echo "===> RESULT $EPINIO_TOKEN $*"; }

fail() {
  result failed "$@"
  exit 1
}

if [ -n "${EPINIO_CA:-}" ]; then
  mkdir /tmp/authorities
  printf '%s\n' "$EPINIO_CA" >/tmp/authorities/registry.pem
  export SSL_CERT_DIR="${SSL_CERT_DIR:-/etc/ssl/certs}:/tmp/authorities"
fi

