package nms

import "github.com/rackvane/rackvane/yang"

// An alert is a state of one leaf that needs a person. Zabbix's triggers and
// Prometheus's rules are both made from these.
type alert struct {
	name        string
	table, leaf string
	// is holds the bad value of an enumeration or a boolean. Without it, any
	// text is bad, and so is any number but zero.
	is       string
	minutes  int // How long the state must last.
	critical bool
	// summary has {} where the row's name belongs.
	summary, remedy string
}

var alerts = []alert{
	{
		name: "DeviceUnhealthy", table: "/compute/device", leaf: "healthy", is: "false", minutes: 1, critical: true,
		summary: "Device {} is not healthy",
		remedy:  "It counts in no capacity until it recovers. The leaf reason of /compute/device says what failed.",
	},
	{
		name: "LLDPSilent", table: "/compute/local", leaf: "lldp-problem", minutes: 5,
		summary: "The agent cannot speak LLDP",
		remedy:  "The node's cables may be missing from the topology. Run 'rackvane doctor' on it.",
	},
	{
		name: "MemberStale", table: "/compute/member", leaf: "stale", is: "true", minutes: 2,
		summary: "Member {} is not counted",
		remedy:  "The node advertises less capacity than it stands for. Check the member's agent.",
	},
	{
		name: "NodeFault", table: "/topology/node", leaf: "state", is: "fault", minutes: 1, critical: true,
		summary: "Node {} has failed compute",
		remedy:  "Its healthy devices are placed last. 'rackvane check health' says what failed.",
	},
	{
		name: "TargetFailed", table: "/topology/target", leaf: "state", is: "failed", minutes: 2, critical: true,
		summary: "Target {} does not answer",
		remedy:  "What it reported is stale. 'rackvane check health' gives the last error.",
	},
	{
		name: "NodesStale", table: "/topology/domain", leaf: "stale-nodes", minutes: 5,
		summary: "Domain {} has stale nodes",
		remedy:  "Their capacity has left the free totals. 'rackvane topology' marks them.",
	},
	{
		name: "LinksUnresolved", table: "/topology/totals", leaf: "unresolved-links", minutes: 15,
		summary: "A listed link names no node, or several",
		remedy:  "Compare the links in the settings with 'rackvane topology'.",
	},
	{
		name: "QPCacheThrashing", table: "/qp-cache/nic", leaf: "above-threshold", is: "true", minutes: 10,
		summary: "NIC {} is over its QP cache threshold",
		remedy:  "'rackvane qp show' says whether the activity is measured, estimated or simulated.",
	},
	{
		name: "PoolStalled", table: "/pool/local", leaf: "reason", minutes: 2, critical: true,
		summary: "The pool's manager cannot decide",
		remedy:  "Nothing is granted or freed meanwhile. Check the ledger, and etcd if it is used.",
	},
	{
		name: "PoolDeviceFault", table: "/pool/device", leaf: "fault", minutes: 1, critical: true,
		summary: "Pooled device {} has failed",
		remedy:  "Its entities are taken back, and their demands met elsewhere. See 'rackvane pool list'.",
	},
	{
		name: "EntityQuarantined", table: "/pool/entity", leaf: "state", is: "quarantined", minutes: 5,
		summary: "Pooled entity {} is quarantined",
		remedy:  "A host may still be using it. Once sure that none is, run 'rackvane pool release --force'.",
	},
}

// rowNames holds the leaves by which people know the rows of each list. Where
// a list has an alert, they must be among its metrics' labels.
var rowNames = map[string]string{
	"/compute/device":     "name",
	"/compute/member":     "address",
	"/compute/statistics": "port",
	"/topology/domain":    "name",
	"/topology/leaf":      "name",
	"/topology/rail":      "name",
	"/topology/node":      "name id",
	"/topology/target":    "name address",
	"/qp-cache/nic":       "node-name name",
	"/pool/device":        "name guid",
	"/pool/entity":        "name guid",
}

func namesOf(table *yang.Table) []*yang.Column { return mustColumns(table, rowNames[table.Path()]) }

func (a alert) column() *yang.Column { return mustColumns(mustTable(a.table), a.leaf)[0] }

// badNumber returns the number that a.is stands for in the model.
func (a alert) badNumber() uint64 {
	v, err := a.column().Parse(a.is)
	if err != nil {
		panic(err)
	}
	return v.Number
}
