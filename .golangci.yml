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
          files: ["$all", "!**/cmd/**", "!**/testbed/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/testbed, desc: imports point one way}
        agent:
          files: ["$all", "!**/cmd/**", "!**/testbed/**", "!${config-path}/agent/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/agent, desc: imports point one way}
        collector:
          files: ["$all", "!**/cmd/**", "!**/testbed/**", "!${config-path}/collector/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/collector, desc: imports point one way}
        northbound:
          files: ["${config-path}/yang/**", "${config-path}/mib/**", "${config-path}/southbound/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/northbound, desc: imports point one way}
        southbound:
          files: ["${config-path}/yang/**", "${config-path}/mib/**", "${config-path}/northbound/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/southbound, desc: imports point one way}
        mib:
          files: ["${config-path}/yang/**"]
          deny:
            - {pkg: github.com/rackvane/rackvane/mib, desc: imports point one way}
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
