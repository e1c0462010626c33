# shellcheck shell=bash
# The large layers of the test images, each cached as NAME/layer.tar.gz. Sourced by ../cluster/tools.sh.

demo_layers() {
  cached layer-libc "packing the C library" libc_layer
  cached layer-gnu "packing the builder's shell and tools" debian_layer bash dash coreutils tar gzip findutils grep sed
  cached layer-busybox "packing BusyBox" busybox_layer
  cached layer-registry "packing the registry" registry_layer
  cached layer-lifecycle "packing the lifecycle" lifecycle_layer "$(cat "$CACHE/lifecycle.done")"
}

test_layers() {
  cached layer-bash "packing Bash" debian_layer bash
  cached layer-go "packing Go" go_layer "$(go version)"
  cached layer-node "packing Node.js" node_layer
  cached layer-postgres "packing PostgreSQL" conda_layer postgresql=18
  cached layer-valkey "packing Valkey" conda_layer valkey-server=9
}

# The servers that only "make test-catalog" needs.
catalog_layers() {
  cached layer-mariadb "packing MariaDB" debian_layer mariadb-server-core mariadb-client-core mariadb-server zlib1g
  cached layer-rabbitmq "packing RabbitMQ" conda_layer rabbitmq-server
  cached layer-mongo "packing MongoDB" conda_layer mongodb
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
