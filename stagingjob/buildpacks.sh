# shellcheck shell=sh
# The project's own buildpacks: those that are no part of the app leave it, and the builder's join them.
arrange_buildpacks() {
  for from in /platform/aside/*.from; do
    [ ! -L "$from" ] || mv "$(readlink "$from")" "${from%.from}"
  done
  for descriptor in /platform/buildpacks/epinio_builder-order/*/buildpack.toml; do
    [ ! -e "$descriptor" ] || cat /cnb/order.toml >>"$descriptor"
  done
  if [ -d /platform/buildpacks ]; then
    for folder in /cnb/buildpacks/*/*; do
      link=/platform/${folder#/cnb/}
      mkdir -p "${link%/*}"
      [ -e "$link" ] || ln -s "$folder" "$link"
    done
    export CNB_BUILDPACKS_DIR=/platform/buildpacks
  fi
  [ ! -e /platform/order.toml ] || export CNB_ORDER_PATH=/platform/order.toml
}

