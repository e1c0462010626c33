#!/bin/bash
# Pushes the static sample to the test cluster as a developer with only edit, and prints what its URL answers.
set -euo pipefail
. "$(dirname "$0")/cluster/common.sh"
cd "$ROOT"

# The cluster comes first, since it says at once if this machine cannot run one.
test/cluster/cluster.sh up demo
announce "compiling the plugin, which takes a few minutes the first time" make --silent build
# shellcheck source=/dev/null
. .cluster/env

if ! kubectl get namespace demo &>/dev/null; then
  kubectl epinio namespace create demo --developer dev --role edit
  kubectl -n demo create configmap epinio-settings --from-literal "httpPort=${INGRESS#*:}" >/dev/null
fi
url=$(KUBECONFIG=$DEV_KUBECONFIG kubectl epinio push -n demo --path test/apps/static)

printf '\n$ curl %s\n' "$url"
curl --silent --show-error --fail --noproxy '*' --connect-to "::$INGRESS" "$url"
printf '\nThe cluster is still up. To stop it: make cluster-down\n'
