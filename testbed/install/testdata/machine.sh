#!/usr/bin/env bash
# Runs commands as on one of several machines that share an installed package.
# Usage, in new mount and UTS namespaces: machine.sh FOLDER COMMANDS
set -euo pipefail
machine=$1
hostname "$(basename "$machine")"
for own in /etc/rackvane /var/lib/rackvane /run; do
	if [[ ! -d $machine$own ]]; then
		mkdir -p "$(dirname "$machine$own")"
		cp -a "$own" "$machine$own"
	fi
	mount --bind "$machine$own" "$own"
done
cd "$machine/home"

sudo() { "$@"; }

# The machine looks as if systemd ran it.
mkdir -p /run/systemd/system
export MACHINE=$machine PATH=${0%/*}/bin:$PATH

eval "$2"
