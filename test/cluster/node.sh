#!/bin/bash
# The first process of the sandbox: starts every part of the cluster, then writes .cluster/env.
# With a number, it is the first process of that further node instead.
set -euo pipefail
. "$(dirname "$0")/common.sh"
[ $$ = 1 ] || die "refusing to start a node outside its own namespaces"

DEBIAN=$CACHE/debian
libraries=$(echo "$DEBIAN"/usr/lib/*-linux-gnu)
export PATH=$CACHE/kubernetes/env/bin:$CACHE/provisioner:$DEBIAN/links:$DEBIAN/usr/bin:$DEBIAN/usr/sbin:$PATH
export LD_LIBRARY_PATH=$libraries XTABLES_LIBDIR=$libraries/xtables KUBECONFIG=$STATE/admin.kubeconfig
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
NODE_FOLDER=$STATE${1:+/node$1}
# shellcheck disable=SC2034 # fill reads it
POD_NETWORK=10.244.${1:-0}.0/24
cd "$NODE_FOLDER"

# Every server listens in here on the port that the relay took outside, so one address serves both sides.
IMAGES=registry.localhost:$REGISTRY_PORT
PRIVATE=private.localhost:$PRIVATE_REGISTRY_PORT

start() { "${@:2}" >"log/$1.log" 2>&1 & }

# fill FILE prints a file of config/ with its @NAME@ marks replaced by those variables.
fill() {
  local text
  text=$(<"$HERE/config/$1")
  while [[ $text =~ @([A-Z_]+)@ ]]; do text=${text//"${BASH_REMATCH[0]}"/"${!BASH_REMATCH[1]}"}; done
  echo "$text"
}

# certificate NAME SUBJECT-ALT-NAMES
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "/CN=$1" \
    -keyout "$1.key" -out "$1.crt" -addext "subjectAltName=$2" 2>/dev/null
}

# user NAME GROUP
user() {
  local NAME=$1 TOKEN AUTHORITY
  # shellcheck disable=SC2034 # fill reads it
  TOKEN=$(openssl rand -hex 16) AUTHORITY=$(base64 -w0 api.crt)
  echo "$TOKEN,$NAME,$NAME,$2" >>tokens.csv
  (umask 077 && fill kubeconfig.yaml >"$NAME.kubeconfig")
}

# node_pulls HOST URL tells containerd where the images of a registry host are.
node_pulls() {
  mkdir -p "hosts/$1"
  printf 'server = "%s"\n[host."%s"]\nca = "%s"\n' "$2" "$2" "$STATE/private.crt" >"hosts/$1/hosts.toml"
}

configure() {
  certificate api "IP:127.0.0.1,IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
  certificate private DNS:private.localhost,IP:127.0.0.1
  certificate aggregator DNS:aggregator
  openssl genrsa -out accounts.key 2048 2>/dev/null
  user admin system:masters
  user dev developers
  PRIVATE_PASSWORD=$(openssl rand -hex 16)
  bin/images htpasswd pusher "$PRIVATE_PASSWORD" >private.htpasswd
  node_pulls "$IMAGES" "http://$IMAGES"
  node_pulls "$PRIVATE" "https://$PRIVATE"
  node_pulls images.kube-system.svc "http://$IMAGES"
  echo "nameserver $NODE_IP" >resolv.conf
  mkdir cni
  fill pods.conflist >cni/pods.conflist
  # shellcheck disable=SC2094 # fill reads from config/
  for file in containerd.toml kubelet.yaml Corefile registry.yaml private-registry.yaml audit.yaml; do fill $file >$file; done
}

control_plane() {
  start etcd etcd --data-dir /var/lib/etcd --unsafe-no-fsync
  start api kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" --secure-port "$API_PORT" \
    --service-cluster-ip-range 10.96.0.0/16 --tls-cert-file api.crt --tls-private-key-file api.key \
    --token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged --kubelet-preferred-address-types InternalIP \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://kubernetes.default.svc \
    --feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true \
    --proxy-client-cert-file aggregator.crt --proxy-client-key-file aggregator.key \
    --requestheader-client-ca-file aggregator.crt --requestheader-username-headers X-Remote-User \
    --requestheader-group-headers X-Remote-Group --requestheader-extra-headers-prefix X-Remote-Extra- \
    --audit-policy-file audit.yaml --audit-log-path log/audit.log
  retry 300 kubectl get --raw /readyz
  start controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.key --root-ca-file api.crt \
    --flex-volume-plugin-dir /var/lib/kubelet-plugins --kube-api-qps 200 --kube-api-burst 400
  start scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

# worker ADDRESS
worker() {
  start kubelet kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --node-ip "$1"
  # The zeros keep kube-proxy away from the machine's conntrack limits.
  start proxy kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr 10.244.0.0/16 --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  retry 300 kubectl wait --for condition=Ready "node/$(hostname)" --timeout 1s
}

add_ons() {
  kubectl create -f "$CACHE/gateway-api"
  kubectl wait --for condition=Established crd --all --timeout 300s
  mkdir /var/lib/cramped-volumes
  mount -t tmpfs -o size=8m tmpfs /var/lib/cramped-volumes
  mkdir /var/lib/small-volumes
  mount -t tmpfs -o size=400m tmpfs /var/lib/small-volumes
  for file in add-ons.yaml policies.yaml; do fill $file | kubectl create -f -; done
  start dns coredns -conf Corefile
  fill traefik.yaml >middlewares.yaml
  start ingress traefik --providers.file.filename=middlewares.yaml \
    --providers.kubernetesingress --providers.kubernetesgateway \
    --providers.providersthrottleduration=50ms --global.checknewversion=false --global.sendanonymoususage=false \
    --entrypoints.web.address=":$INGRESS_PORT" \
    --entrypoints.websecure.address=":$INGRESS_TLS_PORT" --entrypoints.websecure.http.tls
  start volumes local-path-provisioner start --kubeconfig "$KUBECONFIG" --namespace kube-system \
    --service-account-name local-path --helper-image "$IMAGES/busybox:1"
}

# Three NodePorts are as on other people's nodes, and one registry has had too many pulls. The ports of these servers
# exist only in here.
imitate_trouble() {
  start mirror-500 bin/images refuse 127.0.0.1:5500 500
  start mirror-404 bin/images refuse 127.0.0.1:5404 404
  start limited bin/images refuse "$NODE_IP:5429" 429
  node_pulls limited.kube-system.svc "http://$NODE_IP:5429"
  # As in Docker Desktop, a mirror is asked first, and answers 500.
  node_mirror localhost:30001 5500
  # The port drops packets, as a firewall does.
  iptables -t mangle -A OUTPUT -p tcp --dport 30002 -j DROP
  # A mirror answers 404, and the registry behind it cannot be reached.
  node_mirror localhost:30003 5404 localhost:1
}

# node_mirror HOST MIRROR-PORT [SERVER]
node_mirror() {
  mkdir -p "hosts/$1"
  printf 'server = "http://%s"\n[host."http://127.0.0.1:%s"]\n' "${3:-$1}" "$2" >"hosts/$1/hosts.toml"
}

load_images() {
  retry 300 curl -fsS "http://$IMAGES/v2/"
  local only=
  [ "$PROFILE" != demo ] || only=-demo
  bin/images push $only -registry "$IMAGES" -layers "$CACHE" -sources "$ROOT/test/images" -serve bin/serve |
    while read -r image; do ctr --namespace k8s.io images pull --plain-http "$image" >/dev/null; done
}

# add_node NUMBER links a further node to the first, which routes between all.
add_node() {
  mkdir -p "node$1"/{log,var/lib,var/log}
  ip netns add "node$1"
  ip link add "to-node$1" type veth peer name eth0 netns "node$1"
  ip address add "10.200.$1.1/24" dev "to-node$1"
  ip link set "to-node$1" up
  ip -n "node$1" -batch - <<END
address add 10.200.$1.2/24 dev eth0
link set lo up
link set eth0 up
route add default via 10.200.$1.1
END
  ip route add "10.244.$1.0/24" via "10.200.$1.2"
  start "node$1" "$HERE/sandbox.sh" further "$1"
}

further_node() {
  sed "s|//127.0.0.1:|//$NODE_IP:|" "$KUBECONFIG" >kubeconfig
  KUBECONFIG=$PWD/kubeconfig
  node_pulls "$IMAGES" "http://$NODE_IP:$REGISTRY_PORT"
  mkdir cni
  fill pods.conflist >cni/pods.conflist
  # shellcheck disable=SC2094 # fill reads from config/
  for file in containerd.toml kubelet.yaml; do fill $file >$file; done
  start containerd containerd --config containerd.toml
  retry 60 test -S /run/containerd/containerd.sock
  worker "10.200.$1.2"
  wait
}

# Each node gets a zone, and the cluster the real metrics-server, and cert-manager with the ClusterIssuer test-ca.
production_add_ons() {
  local node
  for node in 1 2 3; do
    retry 300 kubectl wait --for condition=Ready "node/node$node" --timeout 1s
    kubectl label "node/node$node" "topology.kubernetes.io/zone=zone$node"
  done
  start metrics "$CACHE/metrics-server/metrics-server" --secure-port 4443 --cert-dir metrics --metric-resolution 10s \
    --kubelet-request-timeout 9s --kubelet-insecure-tls --kubelet-preferred-address-types InternalIP \
    --kubeconfig "$KUBECONFIG" --authentication-kubeconfig "$KUBECONFIG" --authorization-kubeconfig "$KUBECONFIG"
  kubectl create -f "$CACHE/cert-manager/kinds"
  kubectl wait --for condition=Established crd --all --timeout 300s
  certificate test-ca DNS:test-ca
  kubectl -n kube-system create secret tls test-ca --cert test-ca.crt --key test-ca.key
  fill production.yaml | kubectl create -f -
  start cert-manager "$CACHE/cert-manager/certmanager"
  kubectl wait --for condition=Ready clusterissuer/test-ca --timeout 300s
  kubectl wait --for condition=Available apiservice/v1beta1.metrics.k8s.io --timeout 300s
}

if [ $# != 0 ]; then
  further_node "$1"
  exit
fi

start relay bin/relay serve
# The relay alone keeps the listeners.
for ((fd = 3; fd < 3 + RELAY_LISTENERS; fd++)); do exec {fd}>&-; done
configure
start registry docker-registry serve registry.yaml
start private-registry docker-registry serve private-registry.yaml
start containerd containerd --config containerd.toml
load_images &
loading=$!
control_plane
add_ons
imitate_trouble
if [ "$PROFILE" = nodes ]; then add_node 2 && add_node 3; fi
worker "$NODE_IP"
wait $loading
if [ "$PROFILE" = nodes ]; then production_add_ons; fi
retry 300 kubectl get serviceaccount default
retry 300 curl -sS -o /dev/null "http://127.0.0.1:$INGRESS_PORT"
fill env >env.new
mv env.new env
wait
