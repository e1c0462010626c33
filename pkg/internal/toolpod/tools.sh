# shellcheck shell=sh
# Carries out an entry's operations, and looks after the volume of backups. The first argument is one of the functions
# below the line. It needs only sh and the tools of BusyBox or coreutils.
#
# A backup is the file ID.EXTENSION, and ID.info with its length and checksum. Whatever is still being written has a
# name that starts with .partial, so that no listing counts it.
set -u

incoming=${BACKUPS:-}/.partial-client-${POD:-}-in
restoring=${BACKUPS:-}/.restoring

# A restore command exits with this to say that it has refused the file, and changed nothing. An atomic one
# exits with the second if it cannot tell whether its one step was taken.
refused=65 unsure=75

fail() {
  echo "$*" >&2
  exit 1
}

checksum() { sha256sum | cut -d ' ' -f 1; }

# operate COMMAND ARGUMENT... becomes one of the entry's commands, with a variable for each connection detail.
operate() {
  for detail in "${DETAILS:-/nowhere}"/*; do
    [ -f "$detail" ] || continue
    export "SERVICE_$(printf %s "${detail##*/}" | tr 'a-z.-' 'A-Z__')=$(cat "$detail")"
  done
  command=$1
  shift
  exec sh -ec "${SETUP_COMMAND:-}
$command" epinio "$@"
}

# Commands hold a lock, so what another pod of theirs has left is of no use.
tidy() { find "$BACKUPS" -maxdepth 1 -name '.partial-client-*' ! -name "*-$POD-*" -exec rm -f {} +; }

new_id() {
  while time=$(date -u +%Y-%m-%dT%H:%M:%SZ) && stamp=$(echo "$time" | tr -d ':Z-' | tr T -); do
    ls "$BACKUPS/$stamp"-* >/dev/null 2>&1 || break
    sleep 1
  done
}

# commit FILE KIND makes a backup of a file that is complete, and prints its record.
commit() {
  [ -s "$1" ] || fail 'the backup command has printed nothing'
  id=$stamp-$2
  printf '{"id":"%s","time":"%s","kind":"%s","source":"%s","series":"%s","file":"%s","size":%s,"sha256":"%s"}\n' \
    "$id" "$time" "$2" "$SOURCE" "${SERIES:-}" "$id.$EXTENSION" "$(stat -c %s "$1")" "$(checksum <"$1")" >"$1.info" &&
    sync "$1" "$1.info" && mv "$1.info" "$BACKUPS/$id.info" && mv "$1" "$BACKUPS/$id.$EXTENSION" && sync "$BACKUPS" &&
    cat "$BACKUPS/$id.info"
}

# The tools of some engines do not notice a full disk, so cat does the writing.
dump_to() {
  { (operate "$BACKUP_COMMAND") </dev/null || : >"$WORK/failed"; } | cat >"$1" && [ ! -e "$WORK/failed" ]
}

# load FILE runs in the background, so that a signal reaches it at once.
load() {
  export FILE="$1"
  operate "$RESTORE_COMMAND" <"$1" &
  wait $!
}

put_back() {
  outcome=mixed
  [ -n "$1" ] || return 0
  echo "Putting the old data back, from the backup ${1%%.*}."
  for _ in 1 2 3 4 5 6; do # the server may be on its way up
    if load "$BACKUPS/$1"; then
      outcome=put-back
      return 0
    fi
    sleep 10
  done
}

# replace_data FILE OLD sets the outcome. OLD is the backup of the present data, if there is one.
replace_data() {
  outcome=unchanged
  if [ -z "${ATOMIC:-}" ]; then
    echo "$POD" >"$BACKUPS/.last-restore" && echo "$JOB $2" >"$incoming.mark" && sync "$incoming.mark" &&
      mv "$incoming.mark" "$restoring" || return 0
  fi
  export PREVIOUS="${2:+$BACKUPS/$2}"
  load "$1"
  case $?${ATOMIC:+ atomic} in
  0*) outcome=restored ;;
  "$unsure atomic") outcome=unknown ;;
  "$refused" | *atomic) ;;
  *) put_back "$2" ;;
  esac
}

# What an unfinished restore has left is no backup to come back to.
refuse_mixture() { [ ! -e "$restoring" ] || fail 'a restore has not finished, so the data may be incomplete; restore a backup'; }

# --------------------------------------------------------------------------------------------------------------------

# serve is the pod's main process. It ends when its client has not been heard of for a minute. A restore runs here, so
# that it needs no client, and if its pod is lost, the Job's next pod puts the old data back.
serve() {
  trap '[ $$ != 1 ] || kill -TERM -1; wait; exit 143' TERM
  trap 'rm -f "$BACKUPS/.partial-client-$POD-"*; : >"$WORK/ended"' EXIT
  job='' old='' idle=0
  [ ! -e "$restoring" ] || read -r job old <"$restoring"
  if [ "$job" = "$JOB" ]; then
    : >"$WORK/go"
    put_back "$old"
  else
    until [ -e "$WORK/go" ]; do
      [ ! -e "$WORK/alive" ] || { rm "$WORK/alive" && idle=0; }
      [ $((idle += 1)) -lt 300 ] || exit 0
      sleep 0.2
    done
    read -r file present <"$WORK/go"
    [ -n "$job" ] || old=$present # otherwise the present data is what an earlier restore has left
    replace_data "$BACKUPS/$file" "$old"
  fi
  case $outcome in
  restored | put-back) rm -f "$restoring" ;;
  unchanged) [ -n "$job" ] || rm -f "$restoring" ;; # an earlier restore may have left a mixture
  esac
  rm -f "$incoming"
  sync "$BACKUPS"
  printf %s "$outcome" >/dev/termination-log
  printf '\n%s %s\n' "$POD" "$outcome" # which the client reads a second before the pod's status has it
}

# alive keeps the pod, and prints how much of a backup has been written.
alive() {
  : >"$WORK/alive"
  stat -c %s "$BACKUPS/.partial-client-$POD-"* 2>/dev/null | head -n 1
}

console() { operate "$CONSOLE_COMMAND" "$@"; }

rotate() { operate "$ROTATE_COMMAND" </dev/null; }

# dump prints a backup, and only if that is complete, its checksum as the last line of standard error.
dump() {
  trap 'exit 1' USR1
  whole() { ("$@") || kill -s USR1 $$; }
  # Many tools write a few kB at a time. Without dd, each write would be a message through the API server.
  { sum=$({
    whole operate "$BACKUP_COMMAND" </dev/null | whole dd ibs=65536 obs=1048576 2>/dev/null | whole tee /dev/fd/4 >&3
  } 4>&1 | checksum); } 3>&1
  printf '\nsha256:%s\n' "$sum" >&2
}

# take KIND
take() {
  partial=$BACKUPS/.partial-client-$POD-dump
  trap 'rm -f "$partial" "$partial.info"' EXIT
  [ "$1" = before-restore ] || refuse_mixture
  tidy
  new_id
  dump_to "$partial" && commit "$partial" "$1"
}

# receive SUFFIX stores standard input, and prints the checksum of what has arrived.
receive() {
  tidy
  { sum=$({ tee "$BACKUPS/.partial-client-$POD-$1" || echo 'not written' >&3; } | checksum); } 3>&1
  echo "$sum"
}

# keep KIND makes a backup of what was received as "dump".
keep() {
  new_id
  commit "$BACKUPS/.partial-client-$POD-dump" "$1"
}

# scheduled KEEP takes a backup, and then removes those of its series that are too many. Those of an earlier service of
# the same name may be all that is left of its data.
scheduled() {
  partial=$BACKUPS/.partial-scheduled-$POD
  trap 'rm -f "$partial" "$partial.info"' EXIT
  find "$BACKUPS" -maxdepth 1 \( -name '.partial-scheduled-*' -o -name '.partial-*' -mmin +1440 \) -exec rm -f {} +
  before=$(cat "$BACKUPS/.last-restore" 2>/dev/null)
  refuse_mixture
  new_id
  dump_to "$partial" || exit 1
  [ "$(cat "$BACKUPS/.last-restore" 2>/dev/null)" = "$before" ] || fail 'the data was replaced during the backup'
  commit "$partial" scheduled || exit 1
  cd "$BACKUPS" || exit 1
  for record in *-scheduled.info; do
    ! grep -q "\"series\":\"${SERIES:-}\"" "$record" || [ ! -e "${record%.info}.$EXTENSION" ] || echo "${record%.info}.$EXTENSION"
  done | sort -r | tail -n "+$(($1 + 1))" | while read -r file; do remove "$file"; done
}

list() {
  cd "$BACKUPS" || exit 1
  date -u '+time %Y-%m-%dT%H:%M:%SZ'
  [ ! -e "$restoring" ] || echo restoring
  for file in [0-9]*; do # a schedule may remove one meanwhile
    case $file in *.info) cat "$file" && echo ;; *) stat -c '%s %n' "$file" ;; esac 2>/dev/null || true
  done
}

# send FILE
send() { cat "$BACKUPS/$1"; }

# hold FILE gives a backup the name of one that was received, so that no schedule can remove it meanwhile.
hold() { ln -f "$BACKUPS/$1" "$incoming" 2>/dev/null || cp "$BACKUPS/$1" "$incoming"; }

# verify also makes the file look new, so that no schedule takes it for a leftover.
verify() { touch "$incoming" && checksum <"$incoming"; }

# remove FILE...
remove() {
  for file; do rm -f "$BACKUPS/${file%%.*}.info" "$BACKUPS/$file" || exit 1; done
}

# begin OLD has the main process restore what was received.
begin() { echo "${incoming##*/} $1" >"$WORK/go.new" && mv "$WORK/go.new" "$WORK/go"; }

# abort ends the restore command. The main process is the first of its container, which this spares.
abort() { kill -TERM -1; }

# restore_here CHECKSUM restores standard input, in the server's container.
restore_here() {
  file=$(mktemp) || exit 1
  trap 'rm -f "$file"' EXIT
  cat >"$file" && [ "$(checksum <"$file")" = "$1" ] || fail 'the file has not arrived whole'
  load "$file"
}

"$@"
