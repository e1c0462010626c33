name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          # The newest patch, since go.mod names the oldest that works and the standard library gets fixes too.
          go-version: "1.26"
          check-latest: true
      - run: make test vulnerabilities
      - run: make dist VERSION="$GITHUB_REF_NAME" URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/kubectl-epinio_* dist/checksums.txt dist/epinio.yaml
        env:
          GH_TOKEN: ${{ github.token }}
