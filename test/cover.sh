#!/bin/bash
# Prints how much of each package that decides or carries out changes the tests of "make test" cover, and wants 80%.
set -euo pipefail
cd "$(dirname "$0")/.."

deciding=(appplan appspec backupplan devplan dockerfile format preflight revisions serviceplan step systemplan)
acting=(appchart apps appstore backups bindings build helm jobs oneoff platform previews release services starter systems)
packages=("${deciding[@]}" "${acting[@]}")
measured=$(printf './pkg/internal/%s,' "${packages[@]}")

profile=$(mktemp)
trap 'rm -f "$profile"' EXIT
RAPID_SEED=1 go test ./pkg/... -coverpkg="${measured%,}" -coverprofile="$profile" | { grep -v -e '^ok' -e '^?' -e 'coverage:' || true; }

# A block is listed once by each test program, and counts as covered if any of them has run it.
awk 'NR > 1 { size[$1] = $2; if ($3 > 0) hit[$1] = 1 }
END {
  for (block in size) {
    n = split(block, path, "/")
    total[path[n - 1]] += size[block]
    total["~all"] += size[block]
    if (block in hit) { covered[path[n - 1]] += size[block]; covered["~all"] += size[block] }
  }
  for (name in total) {
    share = 100 * covered[name] / total[name]
    printf "%-12s %5.1f%% of %d statements\n", name, share, total[name]
    if (share < 80) failed = 1
  }
  exit failed
}' "$profile" | LC_ALL=C sort | tr -d '~'
