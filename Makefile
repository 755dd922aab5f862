GO ?= go
TESTFLAGS ?=
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev$$(git rev-list --count HEAD 2>/dev/null))
BUILD = CGO_ENABLED=0 $(GO) build -ldflags '-X main.version=$(VERSION)'

.PHONY: build dist run test lint lint-web generate check-generated bench fuzz

build: ## The static binary, in bin/.
	$(BUILD) -o bin/rackvane ./cmd/rackvane

DIST ?= dist
ARCHES ?= amd64 arm64
FORMATS ?= deb rpm
COMMANDS := rackvane rackvane-kube

dist: build ## Static Linux binaries, .deb and .rpm, in dist/.
	for arch in $(ARCHES); do for command in $(COMMANDS); do \
		GOOS=linux GOARCH=$$arch $(BUILD) -o '$(DIST)'/$$command-linux-$$arch ./cmd/$$command || exit; done; done
	GO='$(GO)' packaging/package.sh '$(DIST)' '$(ARCHES)' '$(FORMATS)'

run: build ## The demo: two domains and a controller on loopback.
	bin/rackvane demo

test: build ## Every test. Those whose peer is not installed are skipped.
	$(GO) test $(TESTFLAGS) ./...

# The linter's cache holds absolute paths, so one shared with another checkout defeats the exclusions of .golangci.yml.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/.lint-cache
lint: ## With the verbs transport, so it needs the headers of libibverbs and librdmacm.
	CGO_ENABLED=1 $(GO) vet -tags verbs ./...
	CGO_ENABLED=1 golangci-lint run --build-tags verbs

WEB_TOOLS := $(CURDIR)/bin/.web-tools/node_modules

lint-web: ## The page's script. Only this needs Node.js.
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix bin/.web-tools typescript@7.1.2 eslint@10.17.0 @eslint/js@10.0.1
	cd northbound/internal/dashboard && $(WEB_TOOLS)/.bin/tsc && NODE_PATH=$(WEB_TOOLS) $(WEB_TOOLS)/.bin/eslint static

generate: ## Rows, descriptors and the MIB, from yang/modules.
	$(GO) run ./cmd/modelgen

check-generated: generate
	git diff --exit-code -- yang mib

BENCH = $(GO) test -run '^$$' -timeout 45m

bench: build ## The figures of docs/performance.md. The peers need root.
	$(BENCH) ./testbed/snmp -bench BulkWalk -benchtime 10x
	$(BENCH) ./testbed/relay -bench . -benchtime 1x
	$(BENCH) ./testbed/namespaces -bench Capacity -benchtime 760x
	$(BENCH) ./testbed/namespaces -bench Idle -benchtime 1x
	$(BENCH) ./testbed/scale -bench . -benchtime 1x
	$(BENCH) ./testbed/joining -bench . -benchtime 1x
	$(BENCH) ./testbed/infiniband -bench . -benchtime 1x
	$(BENCH) ./testbed/cluster -bench Failover -benchtime 3x
	$(BENCH) ./testbed/poller -bench Thousand -benchtime 1x
	$(BENCH) ./testbed/qpcache -bench . -benchtime 1x -v
	$(BENCH) ./collector -bench 'PortChange|LostCable'
	$(BENCH) ./collector/internal/shape -bench Changes -benchtime 200x -v
	$(BENCH) ./mib ./collector/internal/topology -bench OneChange -benchtime 20000x -p 1
	$(BENCH) ./collector/internal/pool/allocation -bench Decision -benchtime 300x
	$(BENCH) ./northbound/internal/netconf -bench Get -benchtime 10x

FUZZTIME ?= 2m

fuzz: ## Every fuzz target, one after the other.
	git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		$(GO) test ./$${file%/*} -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit; done
