#!/bin/sh
set -e
getent group rackvane >/dev/null || groupadd --system rackvane
getent group video >/dev/null || groupadd --system video # The agent's unit names it.
getent passwd rackvane >/dev/null ||
	useradd --system --gid rackvane --home-dir /var/lib/rackvane --no-create-home --shell /usr/sbin/nologin rackvane
