# shellcheck shell=bash
# The large layers of the test images, each cached as NAME/layer.tar.gz. Sourced by ../cluster/tools.sh.

demo_layers() {
  cached layer-libc "packing the C library" libc_layer
  cached layer-gnu "packing the builder's shell and tools" debian_layer bash dash coreutils tar gzip findutils grep sed
  cached layer-busybox "packing BusyBox" busybox_layer
  cached layer-socat "packing socat" debian_layer socat
  cached layer-registry "packing the registry" registry_layer
  cached layer-lifecycle "packing the lifecycle" lifecycle_layer "$(cat "$CACHE/lifecycle.done")"
}

test_layers() {
  cached layer-bash "packing Bash" debian_layer bash
  cached layer-go "packing Go" go_layer "$(go version)"
  cached layer-node "packing Node.js" node_layer
  cached layer-postgres "packing PostgreSQL" conda_layer postgresql=18
  cached layer-valkey "packing Valkey" conda_layer valkey-server=9
  cached layer-kaniko "compiling Kaniko" kaniko_layer v1.28.3
}

# The servers and tools that only "make test-catalog" needs.
catalog_layers() {
  cached layer-mariadb "packing MariaDB" debian_layer mariadb-{server,client}{,-core} zlib1g
  cached layer-rabbitmq "packing RabbitMQ" conda_layer rabbitmq-server
  cached layer-mongo "packing MongoDB" conda_layer mongodb mongo-tools
  cached layer-mongosh "packing MongoDB's shell" mongosh_layer 2.12.0
  cached layer-postgres17 "packing PostgreSQL 17" conda_layer postgresql=17
  cached layer-rclone "packing rclone" conda_layer rclone=1.73
  cached layer-seaweedfs "packing SeaweedFS" conda_layer seaweedfs
  cached layer-cnpg "compiling CloudNativePG" cnpg_layer v1.30.2
}

new_root() {
  mkdir -p root/usr/{bin,sbin,lib,lib64}
  for folder in bin sbin lib lib64; do ln -s "usr/$folder" "root/$folder"; done
}

pack_root() {
  rm -rf root/usr/share/{doc,info,locale,man}
  tar -c --owner=0 --group=0 -C root . | gzip -1 >layer.tar.gz
  rm -rf root
}

libc_layer() {
  refresh_apt
  new_root
  unpack_debs root libc6 libgcc-s1
  rm -rf root/usr/lib/*/gconv
  mkdir -m 1777 root/tmp
  pack_root
}

debian_layer() {
  refresh_apt
  new_root
  # shellcheck disable=SC2046
  unpack_debs root $(with_libraries "$@" | grep -vx -e libc6 -e libgcc-s1)
  pack_root
}

busybox_layer() {
  refresh_apt
  new_root
  unpack_debs root busybox-static
  for applet in $(root/bin/busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$applet"; done
  mkdir -m 1777 root/tmp
  pack_root
}

registry_layer() {
  new_root
  cp "$CACHE/debian/usr/bin/docker-registry" root/bin/registry
  pack_root
}

lifecycle_layer() {
  mkdir -p root/cnb/lifecycle
  cp "$CACHE"/lifecycle/{lifecycle,launcher} root/cnb/lifecycle/
  for phase in analyzer detector restorer builder exporter creator rebaser; do ln -s lifecycle "root/cnb/lifecycle/$phase"; done
  # A released lifecycle comes with bills of materials, and the exporter warns about each that it misses.
  for program in lifecycle launcher; do
    for format in cdx spdx syft; do echo '{}' >"root/cnb/lifecycle/$program.sbom.$format.json"; done
  done
  pack_root
}

# As Kaniko's debug image has it: BusyBox lies apart, since a build replaces all else.
kaniko_layer() {
  mkdir -p root/{bin,busybox,kaniko/.docker,workspace}
  CGO_ENABLED=0 GOBIN=$PWD/root/kaniko go install -ldflags '-s -w' "github.com/osscontainertools/kaniko/cmd/"{executor,warmer}"@$1"
  refresh_apt
  unpack_debs debian busybox-static
  mv debian/bin/busybox root/busybox/
  for applet in $(root/busybox/busybox --list | grep -vx busybox); do ln -s busybox "root/busybox/$applet"; done
  ln -s /busybox/sh root/bin/sh
  rm -rf debian
  pack_root
}

# The machine's own Go, cut down to what compiles a program without cgo.
go_layer() {
  mkdir -p root/opt/go
  tar -ch -C "$(go env GOROOT)" --exclude=testdata --exclude='*_test.go' --exclude=src/cmd \
    VERSION go.env bin/go lib pkg/include src "pkg/tool/linux_$(go env GOARCH)/"{asm,compile,link} |
    tar -x -C root/opt/go
  pack_root
}

node_layer() {
  conda nodejs
  mkdir -p root/opt/node/{bin,lib}
  cp env/bin/node root/opt/node/bin/
  ldd env/bin/node | awk -v env="$PWD/env" 'index($3, env) == 1 { print $3 }' | xargs cp -L -t root/opt/node/lib
  rm -rf env
  pack_root
}

conda_layer() {
  conda --relocate-prefix /opt/server "$@"
  mkdir -p root/opt
  rm -rf env/{include,man,conda-meta} env/share/{doc,man,info}
  find env -name '*.a' -delete
  mv env root/opt/server
  pack_root
}

mongosh_layer() {
  conda nodejs
  PATH=$PWD/env/bin:$PATH npm install --silent --ignore-scripts --omit=optional --prefix root/opt/mongosh "mongosh@$1"
  mkdir -p root/usr/bin
  printf '#!/bin/sh\nexec /opt/node/bin/node /opt/mongosh/node_modules/mongosh/bin/mongosh.js "$@"\n' >root/usr/bin/mongosh
  chmod +x root/usr/bin/mongosh
  rm -rf env
  pack_root
}

# It leaves the operator's own manifest beside the layer.
cnpg_layer() {
  local module=github.com/cloudnative-pg/cloudnative-pg
  mkdir -p root/operator
  CGO_ENABLED=0 GOBIN=$PWD go install -ldflags '-s -w' "$module/cmd/manager@$1"
  mv manager "root/operator/manager_$(go env GOARCH)"
  ln -s "operator/manager_$(go env GOARCH)" root/manager
  cp "$(go list -m -f '{{.Dir}}' "$module@$1")/releases/cnpg-${1#v}.yaml" operator.yaml
  pack_root
}
