#!/bin/sh
# The state, the certificates and their user stay: the ledger says who holds which entity.
if [ "$1" = purge ]; then
	rm -f /etc/rackvane/viewer.password
	rmdir /etc/rackvane 2>/dev/null || true
fi

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
