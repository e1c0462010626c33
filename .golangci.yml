version: "2"
run:
  build-tags: [cluster, catalog, compat, nodes, tools]
linters:
  default: standard
  enable:
    [bodyclose, copyloopvar, depguard, errorlint, forbidigo, lll, nilerr, nilnil, nolintlint, revive, unconvert, unparam,
     usestdlibvars]
  settings:
    # These rules hold the layers of docs/architecture.md: imports point only downwards.
    depguard:
      rules:
        commands:
          files: ["**/pkg/cli/internal/{appcmd,backupcmd,catalogcmd,cmdutil,configcmd,servicecmd,systemcmd}/*.go"]
          list-mode: lax
          allow:
            - github.com/epinio/kubectl-epinio/pkg/internal/fault$
            - github.com/epinio/kubectl-epinio/pkg/internal/names$
            - github.com/epinio/kubectl-epinio/pkg/internal/progress$
            - github.com/epinio/kubectl-epinio/pkg/internal/ui$
          deny:
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal, desc: these commands call pkg/epinio}
        changes:
          files: ["**/pkg/internal/{appstore,backups,build,release,services}/*.go", "!$test"]
          deny:
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/apps$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/appstatus$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/bindings$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/console$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/devloop$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/doctor$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/export$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/namespaces$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/platform$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/systems$, desc: it is a higher layer}
        adapters:
          files: ["**/pkg/internal/{appchart,catalog,chartrepo,charts,checkout,configuration,devpod,filecopy,helm,image,jobs,kube,localbuild,manifest,oneoff,previews,readiness,registry,routes,settingstore,source,staging,starter,toolpod,ui,urlcheck}/*.go", "!$test"]
          deny:
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/apps$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/appstatus$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/bindings$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/console$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/devloop$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/doctor$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/export$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/namespaces$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/platform$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/systems$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/appstore$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/backups$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/build$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/release$, desc: it is a higher layer}
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/services$, desc: it is a higher layer}
        pure:
          files: ["**/pkg/internal/{appplan,appspec,backupplan,catalogspec,chartvalue,devplan,dockerfile,drift,fault,format,kubeobj,mask,names,patterns,podpolicy,podstatus,preflight,progress,quantity,revisions,serviceplan,settings,step,systemplan,textfile,view,yamltext}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/epinio/kubectl-epinio/pkg/internal/appplan$
            - github.com/epinio/kubectl-epinio/pkg/internal/appspec$
            - github.com/epinio/kubectl-epinio/pkg/internal/backupplan$
            - github.com/epinio/kubectl-epinio/pkg/internal/catalogspec$
            - github.com/epinio/kubectl-epinio/pkg/internal/chartvalue$
            - github.com/epinio/kubectl-epinio/pkg/internal/dockerfile$
            - github.com/epinio/kubectl-epinio/pkg/internal/drift$
            - github.com/epinio/kubectl-epinio/pkg/internal/fault$
            - github.com/epinio/kubectl-epinio/pkg/internal/format$
            - github.com/epinio/kubectl-epinio/pkg/internal/kubeobj$
            - github.com/epinio/kubectl-epinio/pkg/internal/mask$
            - github.com/epinio/kubectl-epinio/pkg/internal/names$
            - github.com/epinio/kubectl-epinio/pkg/internal/patterns$
            - github.com/epinio/kubectl-epinio/pkg/internal/podpolicy$
            - github.com/epinio/kubectl-epinio/pkg/internal/podstatus$
            - github.com/epinio/kubectl-epinio/pkg/internal/preflight$
            - github.com/epinio/kubectl-epinio/pkg/internal/progress$
            - github.com/epinio/kubectl-epinio/pkg/internal/quantity$
            - github.com/epinio/kubectl-epinio/pkg/internal/revisions$
            - github.com/epinio/kubectl-epinio/pkg/internal/serviceplan$
            - github.com/epinio/kubectl-epinio/pkg/internal/settings$
            - github.com/epinio/kubectl-epinio/pkg/internal/step$
            - github.com/epinio/kubectl-epinio/pkg/internal/textfile$
            - github.com/epinio/kubectl-epinio/pkg/internal/view$
            - github.com/epinio/kubectl-epinio/pkg/internal/yamltext$
          deny:
            - {pkg: github.com/epinio, desc: a pure package imports only pure ones}
            - {pkg: k8s.io/client-go, desc: a pure package is given its facts}
            - {pkg: k8s.io/cli-runtime, desc: a pure package is given its facts}
            - {pkg: k8s.io/kubectl, desc: a pure package is given its facts}
            - {pkg: net/http, desc: a pure package is given its facts}
        helm:
          files: ["**/*.go", "!**/pkg/internal/helm/*.go"]
          deny:
            - {pkg: helm.sh, desc: the move to Helm v4 must be the work of one package}
        product:
          files: ["!$test"]
          deny:
            - {pkg: github.com/epinio/kubectl-epinio/pkg/internal/memcluster, desc: it is for tests}
    errcheck:
      # These write to memory, or to a bufio.Writer whose Flush is checked.
      exclude-functions: ["(*bufio.Writer).Write", "(*text/tabwriter.Writer).Flush"]
    forbidigo:
      forbid:
        - pattern: \.(Kinds?For|Resources?For)$
          msg: it fills kubectl's discovery cache outside the mapper's lock, so use Cluster.Serves or Cluster.Mapping
    lll:
      line-length: 120
      tab-width: 1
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
