package agent

import (
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Close frees what New took, for an agent that will not be run.
func (a *Agent) Close() error { return a.daemon.Close() }

// LLDPMode returns who speaks LLDP for the node: "native", "lldpd" or "off".
func (a *Agent) LLDPMode() string {
	return mib.Get(a.daemon.Store.Snapshot(mib.Self), &yang.ComputeLocal{}).GetLldpMode()
}
