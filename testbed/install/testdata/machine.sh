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

# Stands in for `systemctl enable --now UNIT`, with what the unit says of its process.
systemctl() {
	local unit=/usr/lib/systemd/system/$3.service
	setting() { cat "$unit" "$unit".d/*.conf 2>/dev/null | sed -n "s/^$1=//p" || true; }
	local user groups capabilities log=$machine/$3.log
	user=$(setting User)
	groups=$(setting SupplementaryGroups | xargs echo "$user" | tr ' ' ,)
	capabilities=-all$(setting AmbientCapabilities | sed 's/ *CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
	# shellcheck disable=SC2016,SC2046 # The inner shell expands; ExecStart is split into words.
	unshare --mount sh -ec '
		for path in $1; do mount --bind $path $path; done
		for path in /etc /etc/rackvane /usr /var /var/lib/rackvane /run; do
			case " $1 " in *" $path "*) ;; *) mount -o remount,bind,ro $path ;; esac
		done
		shift; cd /; exec "$@"' - "/var/lib/$(setting StateDirectory) $(setting ReadWritePaths)" \
		setpriv --reuid "$user" --regid "$user" --groups "$groups" --no-new-privs \
		--inh-caps "$capabilities" --ambient-caps "$capabilities" --bounding-set "$capabilities" \
		$(setting ExecStart) >"$log" 2>&1 &
	echo $! >"$machine/$3.pid"
	until grep -qs ' started' "$log"; do
		kill -0 $! || { cat "$log"; return 1; }
		sleep 0.05
	done
}

eval "$2"
