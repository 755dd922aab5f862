#!/usr/bin/env bash
# Wraps the binaries that `make dist` has put in DIST. Usage: package.sh DIST ARCHES FORMATS
set -euo pipefail
dist=$1 arches=$2 formats=$3
nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
umask 022

STAGE=$(mktemp -d)
trap 'rm -rf "$STAGE"' EXIT
read -r _ VERSION _ < <(bin/rackvane version)
export STAGE VERSION

bin/rackvane yang "$STAGE/share/yang" >/dev/null
cp -r packaging/systemd/drop-ins "$STAGE/share/systemd"
cp -r packaging/kubernetes "$STAGE/share/kubernetes"
mkdir "$STAGE/share/nms"
for system in prometheus-rules snmp-exporter zabbix; do
	bin/rackvane nms "$system" >"$STAGE/share/nms/$system.yaml"
done
bin/rackvane mib >"$STAGE/RACKVANE-MIB.txt"
for shell in bash zsh fish; do
	bin/rackvane completion "$shell" >"$STAGE/$shell"
done

for arch in $arches; do
	for format in $formats; do
		ARCH=$arch BINARY=$dist/rackvane-linux-$arch \
			"${GO:-go}" run "$nfpm" package --config packaging/nfpm.yaml --packager "$format" --target "$dist"
	done
done
cd "$dist"
sha256sum rackvane* >SHA256SUMS
