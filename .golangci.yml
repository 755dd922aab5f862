version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [neighbor]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        command-line:
          files: ["$all", "!**/cmd/**"]
          deny:
            - {pkg: github.com/spf13, desc: viper and cobra appear only in cmd}
        testbed:
          files: ["$all", "!${config-path}/cmd/**", "!${config-path}/testbed/**", "!${config-path}/client/main_test.go"] # The examples ask the demo.
          deny:
            - {pkg: github.com/rackvane/rackvane/testbed, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/cmd, desc: imports point one way}
        agent:
          files: ["$all", "!${config-path}/cmd/**", "!${config-path}/testbed/**", "!${config-path}/agent/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/agent, desc: imports point one way}
        collector:
          files: ["$all", "!${config-path}/cmd/**", "!${config-path}/testbed/**", "!${config-path}/collector/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/collector, desc: imports point one way}
        client:
          files: ["$all", "!${config-path}/cmd/**", "!${config-path}/testbed/**", "!${config-path}/client/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/client$, desc: imports point one way}
        api:
          files: ["${config-path}/*.go", "${config-path}/client/api/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        northbound:
          files: ["${config-path}/yang/**", "${config-path}/mib/**", "${config-path}/southbound/**", "${config-path}/internal/**", "!${config-path}/internal/process/daemon/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/northbound, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/process/daemon, desc: imports point one way}
        southbound:
          files: ["${config-path}/yang/**", "${config-path}/mib/**", "${config-path}/northbound/**", "${config-path}/internal/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/southbound, desc: imports point one way}
        answer:
          files: ["${config-path}/internal/text/**", "${config-path}/internal/machine/**", "${config-path}/internal/domain/**", "${config-path}/internal/fabric/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/internal/answer, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/wire, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/process, desc: imports point one way}
        fabric:
          files: ["${config-path}/internal/text/**", "${config-path}/internal/machine/**", "${config-path}/internal/domain/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/internal/fabric, desc: imports point one way}
        model:
          files: ["${config-path}/yang/**", "${config-path}/mib/**", "!$test"]
          deny:
            - {pkg: github.com/rackvane/rackvane/internal/machine, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/domain, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/fabric, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/answer, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/wire, desc: imports point one way}
            - {pkg: github.com/rackvane/rackvane/internal/process, desc: imports point one way}
        mib:
          files: ["${config-path}/yang/**", "${config-path}/internal/text/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/mib, desc: imports point one way}
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # It ties a question to its answer's type, and is never called.
      - {linters: [unused], path: ^client/api/, text: answeredBy}
      # The comparison is in the code that cgo generates.
      - {linters: [gocritic], path: ^agent/qpshare/verbs/, text: dupSubExpr, source: '\bC\.'}
      # QPs are queue pairs, not queries per second.
      - {linters: [revive], path: ^client/api/, text: should be \w*QPS}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
