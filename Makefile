SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
# One setting for every build, so that they share the compiler's cache.
export CGO_ENABLED := 0
.PHONY: build dist demo test test-unit test-e2e lint cluster-up cluster-down

build:
	go build -ldflags '-s -w' -o bin/ ./cmd/kubectl-epinio

dist:
	go run ./krew -out dist

demo: build cluster-up
	@test/demo.sh

test: test-unit test-e2e

test-unit:
	go test $$(go list ./... | grep -v -e /test/e2e -e /test/apps)

# RUN=name runs the transcripts that match.
test-e2e: build cluster-up
	. .cluster/env && go test ./test/e2e -count=1 -parallel=4 -timeout=30m -run='TestTranscripts/$(RUN)'

lint:
	go vet ./...
	PATH=$$(test/cluster/tools.sh lint):$$PATH && golangci-lint run && \
		shellcheck --external-sources --source-path=SCRIPTDIR $$(git ls-files '*.sh' .ci/run)

cluster-up:
	@test/cluster/cluster.sh up

cluster-down:
	@test/cluster/cluster.sh down
