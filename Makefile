GO ?= go
TESTFLAGS ?=
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev$$(git rev-list --count HEAD 2>/dev/null))
BUILD = CGO_ENABLED=0 $(GO) build -ldflags '-X main.version=$(VERSION)'

.PHONY: build dist run test lint generate check-generated

build: ## The static binary, in bin/.
	$(BUILD) -o bin/rackvane ./cmd/rackvane

DIST ?= dist
ARCHES ?= amd64 arm64
FORMATS ?= deb rpm

dist: build ## Static Linux binaries, .deb and .rpm, in dist/.
	for arch in $(ARCHES); do GOOS=linux GOARCH=$$arch $(BUILD) -o '$(DIST)'/rackvane-linux-$$arch ./cmd/rackvane || exit; done
	GO='$(GO)' packaging/package.sh '$(DIST)' '$(ARCHES)' '$(FORMATS)'

run: build ## The demo: two domains and a controller on loopback.
	bin/rackvane demo

test: build ## Every test. Those whose peer is not installed are skipped.
	$(GO) test $(TESTFLAGS) ./...

lint:
	$(GO) vet ./...
	golangci-lint run

generate: ## Rows, descriptors and the MIB, from yang/modules.
	$(GO) run ./cmd/modelgen

check-generated: generate
	git diff --exit-code -- yang mib
