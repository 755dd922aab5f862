#!/bin/sh
# Starts nothing that was not running: a role needs its certificates first.
set -e

# The agent alone joins the groups that may run lldpcli and open lldpd's socket.
# They differ between distributions, and a unit fails on one that does not exist.
groups=
for group in _lldpd lldpd; do
	if getent group "$group" >/dev/null; then
		groups="$group $(stat -c %G /usr/sbin/lldpcli 2>/dev/null | grep -vx root || true)"
	fi
done
dropins=/usr/lib/systemd/system/rackvane-agent.service.d
rm -f "$dropins/lldpd.conf"
if [ -n "$groups" ]; then
	mkdir -p "$dropins"
	printf '[Service]\nSupplementaryGroups=%s\n' "$groups" >"$dropins/lldpd.conf"
fi

# The starter settings' login to the page. Each machine gets its own, and keeps it.
password=/etc/rackvane/viewer.password
if [ ! -s "$password" ]; then
	install -m 640 -g rackvane /dev/null "$password"
	head -c 18 /dev/urandom | base64 | tr +/ xy >"$password"
fi

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart rackvane-agent rackvane-collector rackvane-controller rackvane-slurm || true
fi
