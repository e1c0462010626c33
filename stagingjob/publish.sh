# shellcheck shell=sh
# The container with the registry's credentials. It leads the build and prints its whole log,
# and it runs nothing from a volume that buildpacks can write to.
exec 3>/handover/orders 4</handover/replies 5</handover/detect-output 6</handover/build-output
trap '' PIPE

# delegate PHASE has the other container run a phase, and passes on the output from standard input.
delegate() {
  echo go >&3 2>/dev/null || true
  cat
  read -r status <&4 || status=137
  case $status in
  0) ;;
  *[!0-9]* | '') fail "$1" 1 ;;
  *) fail "$1" "$status" ;;
  esac
}

# The registry may be starting or restarting, so a failure to connect is tried again for a while.
analyze() {
  began=$(date +%s) complained=
  until output=$(/cnb/lifecycle/analyzer -layers /layers -analyzed /tmp/analyzed.toml "$EPINIO_IMAGE" 2>&1); do
    status=$? waited=$(($(date +%s) - began))
    case $output in
    *'dial tcp'* | *'connection reset'*) ;;
    *) waited=$EPINIO_PATIENCE ;;
    esac
    if [ "$waited" -ge "$EPINIO_PATIENCE" ]; then
      echo "$output"
      fail analyze $status
    elif [ "$waited" -ge 10 ] && [ -z "$complained" ]; then
      complained=yes
      echo "Still waiting for the registry: ${output##*: dial tcp}"
    fi
    sleep 0.2
  done
  echo "$output" | grep -v -e '^$' -e '^Image with name .* not found$' || true # that only means a first build
}

# The analyzer asks more than once whether an image exists, and takes a failed request for a no. It may then record the
# layers of a previous image that it calls missing, and the exporter would crash on those.
analysis_contradicts_itself() {
  echo "$output" | grep -q '^Image with name .* not found$' && grep -q 'sha = "sha256:' /tmp/analyzed.toml
}

# With no list of run images, the restorer does not check the analyzer's choice again, which it would do over TLS alone.
restore() { CNB_RUN_PATH=/dev/null /cnb/lifecycle/restorer -layers /layers -analyzed /tmp/analyzed.toml -cache-dir "$cache" 2>&1; }

echo '===> ANALYZING'
analyze
if analysis_contradicts_itself; then analyze; fi
cp /tmp/analyzed.toml /layers/analyzed.toml # a copy, so that buildpacks cannot choose the images that are read here
echo '===> RECEIVING'
delegate upload </dev/null

echo '===> DETECTING'
delegate detect <&5

echo '===> RESTORING'
# A later builder may have another uid, and must be able to remove this one's cache. But what is restored must get the
# modes that the buildpack gave it, or an unchanged layer would be exported again.
with_group_access() { (umask 002 && "$@"); }
cache=/volume/cache/$EPINIO_CACHE-$CNB_USER_ID
for other in /volume/cache/*; do [ "$other" = "$cache" ] || rm -rf "$other" 2>/dev/null || true; done
with_group_access mkdir -p "$cache"
if ! restore; then
  echo 'The build cache is damaged, so this build starts without it.'
  rm -rf "$cache" && with_group_access mkdir "$cache"
  restore || fail restore $?
fi

echo '===> BUILDING'
delegate build <&6

# The report is a pipe, so that the client hears of the image while the cache is still being saved.
echo '===> EXPORTING'
mkfifo /tmp/report.toml
announce &
with_group_access /cnb/lifecycle/exporter -app /workspace -layers /layers -analyzed /tmp/analyzed.toml \
  -cache-dir "$cache" -report /tmp/report.toml "$EPINIO_IMAGE" 2>&1 || fail export $?
wait
