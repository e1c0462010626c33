# shellcheck shell=sh disable=SC2154
# await_source FOLDER reads the receiver's pipe, which is open as 7. A Job whose client never comes, or has gone, ends
# by itself.
await_source() {
  (
    exec 3<&- 4>&- 5>&- 6>&-
    sleep "$idle"
    while sleep 60; do [ -e "$1/receiving" ] || rm "$1/wanted" 2>/dev/null || echo abandoned >&7; done
  ) &
  read -r word <&7
  kill $!
  [ "$word" = complete ]
}
