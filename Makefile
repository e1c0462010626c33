SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.PHONY: build dist demo test test-unit test-e2e test-race test-catalog test-faults bench lint vulnerabilities cluster-up cluster-down

# One setting for every build, so that they share the compiler's cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath

build:
	go build -ldflags '-s -w' -o bin/ ./cmd/kubectl-epinio

# VERSION, URL (where the archives will be served) and PLATFORMS are optional.
dist:
	go run ./krew $(if $(VERSION),-version '$(VERSION)') $(if $(URL),-url '$(URL)') $(if $(PLATFORMS),-platforms '$(PLATFORMS)')

demo: build cluster-up
	@test/demo.sh

test: test-unit test-e2e
	$(MAKE) test-faults FAULTS=6

test-unit:
	RAPID_SEED=1 go test ./cmd/... ./pkg/... ./stagingjob/... ./krew/...

# RUN=name runs only the transcripts that match.
test-e2e: build cluster-up
	$(MAKE) dist PLATFORMS=linux/$$(go env GOARCH)
	. .cluster/env && go test ./test/e2e -count=1 -parallel=5 -timeout=30m -run='/$(RUN)'

# The transcripts, with a plugin that is built with the race detector. That needs a C compiler.
test-race: cluster-up
	$(MAKE) dist PLATFORMS=linux/$$(go env GOARCH)
	CGO_ENABLED=1 go build -race -tags netgo,osusergo -ldflags '-s -w -linkmode external -extldflags -static' -o bin/ ./cmd/kubectl-epinio
	rm -f .cluster/log/race.*
	. .cluster/env && GORACE="log_path=$$PWD/.cluster/log/race atexit_sleep_ms=0" go test ./test/e2e -count=1 -parallel=3 -timeout=60m -run='/$(RUN)'
	! find .cluster/log -name 'race.*' -exec cat {} + | grep .

# MariaDB, RabbitMQ and MongoDB, which are too large for every run.
test-catalog: build cluster-up
	. .cluster/env && images push -catalog -registry $$REGISTRY -sources test/images -layers "$$(test/cluster/tools.sh catalog)"
	. .cluster/env && go test ./test/e2e -tags catalog -count=1 -timeout=30m -run=TestCatalog

# FAULTS and SEED are optional.
test-faults: build cluster-up
	. .cluster/env && go test ./test/faults -v -count=1 -timeout=2h -faults=$(or $(FAULTS),200) -seed=$(or $(SEED),1)

# ROWS=pattern runs only the rows that match.
bench: build cluster-up
	. .cluster/env && go run ./test/bench -rows='$(ROWS)'

lint:
	go vet ./...
	PATH=$$(test/cluster/tools.sh lint):$$PATH && golangci-lint run && \
		shellcheck --external-sources --source-path=SCRIPTDIR $$(git ls-files '*.sh' .ci/run) && actionlint

# DB is optional: the URL of a copy of the database.
vulnerabilities:
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 $(if $(DB),-db '$(DB)') ./cmd/... ./pkg/... ./stagingjob/...

cluster-up:
	@test/cluster/cluster.sh up

cluster-down:
	@test/cluster/cluster.sh down
