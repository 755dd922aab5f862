GO ?= go
TESTFLAGS ?=

.PHONY: build run test lint generate check-generated

build: ## The static binary, in bin/.
	CGO_ENABLED=0 $(GO) build -o bin/rackvane ./cmd/rackvane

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
