# package.sh sets the variables, and fills the stage.
name: rackvane
arch: ${ARCH}
version: ${VERSION}
section: net
maintainer: The rackvane project
description: |-
  Compute topology, pooled devices and NIC caches for network management
  Tells where compute is free and how it is cabled, over SNMP, gNMI and NETCONF.
umask: 0o022
scripts:
  preinstall: packaging/scripts/preinstall.sh
  postinstall: packaging/scripts/postinstall.sh
  preremove: packaging/scripts/preremove.sh
  postremove: packaging/scripts/postremove.sh
overrides:
  deb: {depends: [passwd]}
  rpm: {depends: [/usr/sbin/useradd]}
contents:
  - {src: "${BINARY}", dst: /usr/bin/rackvane, expand: true, file_info: {mode: 0o755}}
  - {src: packaging/systemd/*.service, dst: /usr/lib/systemd/system/}
  - {src: packaging/systemd/rackvane-slurm.default, dst: /etc/default/rackvane-slurm, type: config|noreplace}
  - {dst: /etc/rackvane, type: dir, file_info: {mode: 0o755}}
  - src: packaging/settings/*.yaml
    dst: /etc/rackvane/
    type: config|noreplace
    file_info: {mode: 0o640, group: rackvane}
  # The parent is root's, so that no role can replace the folder of an agent that runs as root.
  - {dst: /var/lib/rackvane, type: dir, file_info: {mode: 0o755}}
  - {dst: /var/lib/rackvane/agent, type: dir, file_info: {mode: 0o700, owner: rackvane, group: rackvane}}
  - {dst: /var/lib/rackvane/collector, type: dir, file_info: {mode: 0o700, owner: rackvane, group: rackvane}}
  - {dst: /var/lib/rackvane/controller, type: dir, file_info: {mode: 0o700, owner: rackvane, group: rackvane}}
  - {src: "${STAGE}/share", dst: /usr/share/rackvane, type: tree, expand: true}
  - {src: docs, dst: /usr/share/doc/rackvane, type: tree}
  - {src: CHANGELOG.md, dst: /usr/share/doc/rackvane/CHANGELOG.md}
  - {src: "${STAGE}/RACKVANE-MIB.txt", dst: /usr/share/snmp/mibs/RACKVANE-MIB.txt, expand: true}
  - {src: "${STAGE}/bash", dst: /usr/share/bash-completion/completions/rackvane, expand: true}
  - {src: "${STAGE}/fish", dst: /usr/share/fish/vendor_completions.d/rackvane.fish, expand: true}
  - {src: "${STAGE}/zsh", dst: /usr/share/zsh/vendor-completions/_rackvane, expand: true, packager: deb}
  - {src: "${STAGE}/zsh", dst: /usr/share/zsh/site-functions/_rackvane, expand: true, packager: rpm}
