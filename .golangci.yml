version: "2"
run:
  build-tags: [catalog]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, nilerr, nilnil, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # These write to memory, or to a bufio.Writer whose Flush is checked.
      exclude-functions: ["(*bufio.Writer).Write", "(*text/tabwriter.Writer).Flush"]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/epinio]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
