#!/bin/sh
# dpkg says "remove" and rpm 0 when this is no upgrade.
set -e
case $1 in
remove | 0)
	if [ -d /run/systemd/system ]; then
		systemctl disable --now rackvane-agent rackvane-collector rackvane-controller rackvane-slurm || true
	fi
	rm -rf /usr/lib/systemd/system/rackvane-agent.service.d
	;;
esac
