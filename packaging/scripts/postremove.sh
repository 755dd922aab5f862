#!/bin/sh
# The state, the certificates and their user stay: the ledger says who holds which entity.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
