#!/bin/bash
# Builds the released commit from git history as .cluster/bin/released-epinio,
# and checks that today's public packages break no program that was written against it.
set -euo pipefail
. "$(dirname "$0")/../cluster/common.sh"

RELEASED=a15daf2
APIDIFF=golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

git -C "$ROOT" cat-file -e "$RELEASED^{commit}" || die "the commit $RELEASED is not here. Run: git fetch --unshallow"
old=$STATE/released
rm -rf "$old"
mkdir -p "$old"
git -C "$ROOT" archive "$RELEASED" | tar -x -C "$old"
go build -C "$old" -ldflags '-s -w' -o "$STATE/bin/released-epinio" ./cmd/kubectl-epinio
GOBIN=$STATE/bin go install "$APIDIFF"

for package in $(go list -C "$old" -f '{{if ne .Name "main"}}{{.ImportPath}}{{end}}' ./pkg/... ./stagingjob | grep -v /internal/); do
  (cd "$old" && "$STATE/bin/apidiff" -w exported.api "$package")
  breaks=$(cd "$ROOT" && "$STATE/bin/apidiff" -incompatible "$old/exported.api" "$package")
  [ -z "$breaks" ] || die "$package breaks programs that were written against $RELEASED:"$'\n'"$breaks"
  say "apidiff finds no break in $package"
done

# apidiff does not look into the types that are aliases of internal ones.
cp -r "$ROOT/test/compat/fields" "$old/fields"
go run -C "$old" ./fields | sort >"$old/fields.before"
go run -C "$ROOT" ./test/compat/fields | sort >"$old/fields.now"
lost=$(comm -23 "$old/fields.before" "$old/fields.now")
[ -z "$lost" ] || die "programs can no longer use these as they could in $RELEASED:"$'\n'"$lost"
say "all $(wc -l <"$old/fields.before") fields and methods below App and Event are still there"
