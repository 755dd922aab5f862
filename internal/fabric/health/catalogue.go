package health

import (
	"time"

	"github.com/rackvane/rackvane/yang"
)

// The kinds that other packages know by name.
const (
	Starting      = "starting"
	FailedTarget  = "failed-target"
	Stale         = "stale"
	Fault         = "fault"
	OverThreshold = "over-threshold"
	PoolStalled   = "pool-stalled"
)

// Catalogue has every kind of finding, in the order in which they are listed. A cause
// comes before its effects, and is at least as grave.
var Catalogue = []*Kind{
	// What is not known.
	{
		Name:     Starting,
		Severity: yang.SeverityWarning,
		When:     "The server has not tried every target and judged the fabric yet.",
		Remedy:   "Wait. If it lasts, see the server's log.",
		Passing:  true,
		Blinds:   true,
		rules:    []rule{theServer(starting).alsoOnController()},
	},
	{
		Name:     "nothing-to-read",
		Severity: yang.SeverityWarning,
		When:     "The server has no target, or none tells of a node.",
		Remedy:   "List the agents and switches under targets, or the collectors under domains.",
		HiddenBy: []string{Starting},
		rules:    []rule{theServer(nothingToRead).alsoOnController()},
	},
	{
		Name:     "unread-target",
		Severity: yang.SeverityWarning,
		When:     "No attempt to read a target has ended yet.",
		Remedy:   "Wait for its first answer.",
		Passing:  true,
		HiddenBy: []string{Starting},
		rules:    []rule{eachTarget(unreadTarget).alsoOnController()},
	},
	{
		Name:     FailedTarget,
		Severity: yang.SeverityCritical,
		When:     "A target, or on a controller a domain, does not answer.",
		Remedy:   "Check its power, its process and its credentials. If it is gone for good, remove it from the settings.",
		rules:    []rule{eachTarget(failedTarget).alsoOnController()},
	},
	partialSweepKind,
	unreadCountersKind,
	{
		Name:     "outdated-domain",
		Severity: yang.SeverityWarning,
		When:     "A controller's domain runs a release that has no findings.",
		Remedy:   "Upgrade that collector.",
		Blinds:   true,
		rules:    []rule{eachTarget(outdatedDomain).alsoOnController()},
	},

	// What is lost of the fabric as built.
	{
		Name:     "lost-switch",
		Severity: yang.SeverityCritical,
		When:     "A switch has lost all its cables, or all that lead down to three or more running nodes.",
		Remedy:   "Check its power and its ports. If it is gone for good, run 'rackvane forget'.",
		HiddenBy: []string{FailedTarget},
		rules:    []rule{eachNode(lostSwitch).alsoOnController()},
	},
	{
		Name:     "no-way-up",
		Severity: yang.SeverityCritical,
		When:     "A switch has lost all its uplinks, or has none where its peers have some.",
		Remedy:   "Check its uplinks, and the ports of the switches above it.",
		HiddenBy: []string{FailedTarget, "lost-switch"},
		rules:    []rule{eachNode(lostWayUp).alsoOnController(), theFabric(neverUp)},
	},
	{
		Name:     "lost-host",
		Severity: yang.SeverityCritical,
		When:     "A host has lost every cable that carries work.",
		Remedy:   "Check its power and its cables. If it is gone for good, run 'rackvane forget'.",
		Own:      true,
		HiddenBy: []string{FailedTarget, "lost-switch"},
		rules:    []rule{eachNode(lostHost).alsoOnController()},
	},
	{
		Name:     "lost-cable",
		Severity: yang.SeverityCritical,
		When:     "A host's cable is lost.",
		Remedy:   "Check the cable, its optics and both ports. If it is gone for good, run 'rackvane forget NODE:PORT'.",
		Own:      true,
		HiddenBy: []string{FailedTarget, "lost-switch", "lost-host"},
		rules:    []rule{eachCable(lostCable).alsoOnController()},
	},
	{
		Name:     "lost-uplink",
		Severity: yang.SeverityCritical,
		When:     "A cable between two switches is lost.",
		Remedy:   "Check the cable, its optics and both ports. If it is gone for good, run 'rackvane forget NODE:PORT'.",
		HiddenBy: []string{FailedTarget, "lost-switch", "no-way-up"},
		rules:    []rule{eachCable(lostUplink).alsoOnController()},
	},
	{
		Name:     "lost-management-cable",
		Severity: yang.SeverityWarning,
		When:     "A cable of the management network is lost.",
		Remedy:   "Check the cable, its optics and both ports. If it is gone for good, run 'rackvane forget NODE:PORT'.",
		HiddenBy: []string{FailedTarget, "lost-switch", "lost-host"},
		rules:    []rule{eachCable(lostManagementCable).alsoOnController()},
	},
	{
		Name:     "cut-off",
		Severity: yang.SeverityCritical,
		When:     "A host's cables no longer lead to the rest of the fabric.",
		Remedy:   "Mend the switches or the uplinks above it.",
		Wait:     silencePatience,
		HiddenBy: []string{FailedTarget, "lost-switch", "no-way-up", "lost-host"},
		rules:    []rule{eachRow(cutOff)},
	},

	// Nodes.
	{
		Name:     Stale,
		Severity: yang.SeverityWarning,
		When:     "What is known of a node is old, or a node that stands for a machine does not count it.",
		Remedy:   "Its capacity has left the free totals. Check the target that told of it.",
		HiddenBy: []string{"unread-target", FailedTarget, partialSweepKind.Name},
		rules:    []rule{eachToldRow(uncountedMember), eachNode(staleNode).alsoOnController()},
	},
	{
		Name:     Fault,
		Severity: yang.SeverityCritical,
		When:     "A node has failed compute.",
		Remedy:   "Its healthy devices are placed last. Reset or replace the failed ones.",
		Own:      true,
		rules:    []rule{eachNode(faultyNode)},
	},
	lostDeviceKind,
	degradedDeviceKind,
	{
		Name:     "silent-lldp",
		Severity: yang.SeverityWarning,
		When:     "An agent should speak LLDP, and cannot.",
		Remedy:   "The node's cables may be missing from the map. Run 'rackvane doctor' on it.",
		Wait:     5 * time.Second,
		rules:    []rule{eachToldRow(silentLLDP)},
	},
	{
		Name:     "shared-chassis-id",
		Severity: yang.SeverityWarning,
		When:     "Two agents have one chassis ID.",
		Remedy:   "Give each its own chassis-id. On a clone, delete chassis-id.json from the agent's state-dir.",
		rules:    []rule{eachTarget(sharedChassisID)},
	},
	{
		Name:     OverThreshold,
		Severity: yang.SeverityWarning,
		When:     "A NIC's activity, which may be an estimate, is over its QP cache threshold.",
		Remedy:   "'rackvane qp show' names the services that cause it.",
		Own:      true,
		rules:    []rule{eachRow(overloadedNIC)},
	},
	{
		Name:     "unwatched-nic",
		Severity: yang.SeverityWarning,
		When:     "A NIC's queue pairs, its miss counter or its driver cannot be read.",
		Remedy:   "Its activity may be wrong. Run 'rackvane doctor' on the node.",
		Wait:     5 * time.Second,
		rules:    []rule{eachRow(unwatchedNIC)},
	},

	// Links that are there.
	{
		Name:     "flapping",
		Severity: yang.SeverityWarning,
		When:     "A port has lost carrier three times in ten minutes.",
		Remedy:   "Reseat or replace the cable and its optics.",
		Own:      true,
		HiddenBy: []string{FailedTarget},
		rules:    []rule{eachToldRow(flapping), eachToldRow(sweptFlapping)},
	},
	{
		Name:     "rising-errors",
		Severity: yang.SeverityWarning,
		When:     "A port has counted ten errors in ten minutes.",
		Remedy:   "Clean or replace the cable and its optics, and check that both ends use the same FEC.",
		Own:      true,
		HiddenBy: []string{FailedTarget, "lost-switch", "lost-host", "lost-cable", "lost-uplink", "lost-management-cable", "flapping"},
		rules:    []rule{eachToldRow(errorsRising), eachToldRow(sweptErrorsRising)},
	},
	{
		Name:     "saturated-counter",
		Severity: yang.SeverityWarning,
		When:     "A port's counter stands at its maximum, and so hides new errors.",
		Remedy:   "Clear the port's counters.",
		HiddenBy: []string{FailedTarget, "lost-switch", "lost-host", "lost-cable", "lost-uplink", "lost-management-cable", "rising-errors"},
		rules:    []rule{eachToldRow(saturatedCounter), eachToldRow(sweptSaturation)},
	},
	{
		Name:        "slow-link",
		Severity:    yang.SeverityWarning,
		When:        "A link is slower than most of those of its switch, or of its rail and tier.",
		Remedy:      "Check the cable's type, and the speed and lanes of both ports.",
		Own:         true,
		AwaitsStart: true,
		HiddenBy:    []string{FailedTarget},
		rules:       []rule{eachCable(slowLink)},
	},
	{
		Name:        "mtu-mismatch",
		Severity:    yang.SeverityWarning,
		When:        "A host's MTU is above its switch's.",
		Remedy:      "Large frames are dropped. Raise the switch's MTU, or lower the host's.",
		Own:         true,
		AwaitsStart: true,
		HiddenBy:    []string{FailedTarget},
		rules:       []rule{eachCable(mtuMismatch)},
	},
	{
		Name:     "sustained-pause",
		Severity: yang.SeverityWarning,
		When:     "A port is paused for 5% of the time, or counts 500 pause frames a second, for two polls and more.",
		Remedy:   "Find the receiver that cannot keep up: it is beyond the port that sends the pauses.",
		Wait:     5 * time.Second,
		HiddenBy: []string{FailedTarget, "lost-switch", "lost-host", "lost-cable", "lost-uplink", "lost-management-cable"},
		rules:    []rule{eachToldRow(sustainedPause)},
	},

	// Differences from the plan.
	{
		Name:     "unusable-plan",
		Severity: yang.SeverityWarning,
		When:     "The cabling plan names a node ambiguously, or uses a port twice.",
		Remedy:   "Correct the plan, and send SIGHUP.",
		rules:    []rule{theFabric(unusablePlan).alsoOnController()},
	},
	{
		Name:     "missing-node",
		Severity: yang.SeverityCritical,
		When:     "The plan has a node that was never seen.",
		Remedy:   "Install it, or correct its name in the plan.",
		HiddenBy: []string{FailedTarget},
		rules:    []rule{theFabric(missingNodes).alsoOnController()},
	},
	{
		Name:     "miswired",
		Severity: yang.SeverityCritical,
		When:     "A planned port leads somewhere else.",
		Remedy:   "Move the cable, or correct the plan and send SIGHUP.",
		Own:      true,
		rules:    []rule{theFabric(miswiredCables).alsoOnController()},
	},
	{
		Name:     "missing-cable",
		Severity: yang.SeverityCritical,
		When:     "The plan has a cable that was never seen.",
		Remedy:   "Lay it, check that its ports send LLDP, or correct the plan and send SIGHUP.",
		Own:      true,
		HiddenBy: []string{FailedTarget, "no-way-up", "missing-node"},
		rules:    []rule{theFabric(missingCables).alsoOnController()},
	},
	{
		Name:     "unplanned-cable",
		Severity: yang.SeverityWarning,
		When:     "The plan lacks a cable.",
		Remedy:   "Add it to the plan and send SIGHUP, or pull it and run 'rackvane forget NODE:PORT'.",
		rules:    []rule{theFabric(unplannedCables).alsoOnController()},
	},

	// Differences from the peers, of nodes that no plan names.
	{
		Name:     "swapped-rails",
		Severity: yang.SeverityWarning,
		When:     "A host's port leads to the leaf of another rail.",
		Remedy:   "Move each cable to the leaf of its own rail.",
		Own:      true,
		rules:    []rule{theFabric(swappedRails)},
	},
	{
		Name:     "missing-leaf",
		Severity: yang.SeverityWarning,
		When:     "The hosts of a group have fewer rails than most of their kind elsewhere.",
		Remedy:   "Install the rail's leaf, or add it to the targets.",
		rules:    []rule{theFabric(missingLeaves)},
	},
	{
		Name:     "missing-rail",
		Severity: yang.SeverityWarning,
		When:     "A host has fewer rails than its peers.",
		Remedy:   "Lay the cable, or check that its port is up and sends LLDP.",
		Own:      true,
		HiddenBy: []string{"missing-leaf"},
		rules:    []rule{theFabric(missingRails)},
	},
	{
		Name:     "few-uplinks",
		Severity: yang.SeverityWarning,
		When:     "A switch has fewer uplinks than its peers, and no faster ones.",
		Remedy:   "Lay the uplinks, or check that their ports are up and send LLDP.",
		rules:    []rule{theFabric(fewUplinks)},
	},
	{
		Name:     "merged-groups",
		Severity: yang.SeverityWarning,
		When:     "Switches that look like a front-end network join groups that the rails keep apart.",
		Remedy:   "Add those switches to fabric.management-nodes, or the hosts' ports to fabric.management-ports.",
		rules:    []rule{theFabric(mergedGroups)},
	},
	{
		Name:        "unresolved-link",
		Severity:    yang.SeverityWarning,
		When:        "A link in cross-links names no node, or several.",
		Remedy:      "Compare cross-links with 'rackvane topology'.",
		AwaitsStart: true,
		Wait:        cablingPatience,
		rules:       []rule{eachRow(unresolvedLinks).alsoOnController()},
	},

	// The pool.
	{
		Name:     PoolStalled,
		Severity: yang.SeverityCritical,
		When:     "The pool's ledger cannot be read or written, as when a disk is full or etcd has an alarm or no quorum.",
		Remedy:   "Nothing is granted or freed meanwhile. Check the ledger's disk, or etcd.",
		rules:    []rule{eachRow(stalledPool)},
	},
	{
		Name:     "failed-pool-device",
		Severity: yang.SeverityCritical,
		When:     "A pooled device has failed.",
		Remedy:   "It grants nothing until it recovers. Mend it, or take it out of its agent's settings.",
		rules:    []rule{eachRow(failedDevice)},
	},
	{
		Name:     "failed-entity",
		Severity: yang.SeverityWarning,
		When:     "An entity that nobody holds has failed.",
		Remedy:   "It is not granted until it recovers. See 'rackvane pool list'.",
		HiddenBy: []string{"failed-pool-device"},
		rules:    []rule{eachRow(failedEntity)},
	},
	{
		Name:        "held-entity",
		Severity:    yang.SeverityCritical,
		When:        "An entity that a host holds has failed, or its device is out of reach.",
		Remedy:      "Its data is kept. Mend the device, or run 'rackvane pool release'.",
		AwaitsStart: true,
		Wait:        2 * time.Second,
		HiddenBy:    []string{FailedTarget},
		Named:       true,
		rules:       []rule{eachRow(heldEntity)},
	},
	{
		Name:        "stuck-grant",
		Severity:    yang.SeverityWarning,
		When:        "A grant or a release cannot go on, or a host holds more than it should.",
		Remedy:      "See 'rackvane pool list', and the logs of both agents.",
		AwaitsStart: true,
		Wait:        10 * time.Second,
		HiddenBy:    []string{FailedTarget, "failed-pool-device"},
		rules:       []rule{eachRow(stuckGrant)},
	},
	{
		Name:     "quarantine",
		Severity: yang.SeverityWarning,
		When:     "An entity is quarantined.",
		Remedy:   "A host may still be using it. Once sure that none is, run 'rackvane pool release --force'.",
		rules:    []rule{eachRow(quarantinedEntity)},
	},
	{
		Name:        "starved-request",
		Severity:    yang.SeverityWarning,
		When:        "A request waits for more than the pool or its quota could give, or has waited for 30 minutes.",
		Remedy:      "Add or mend devices, raise the quota, or release requests.",
		AwaitsStart: true,
		Wait:        5 * time.Second,
		HiddenBy:    []string{FailedTarget},
		rules:       []rule{eachRow(starvedRequest)},
	},
	{
		Name:     "owed-wipe",
		Severity: yang.SeverityWarning,
		When:     "Hardware that was released while it was missing has not been wiped.",
		Remedy:   "Put it back, and it is wiped. Otherwise erase it by hand before it is used again.",
		rules:    []rule{eachRow(owedWipe)},
	},
	{
		Name:     "unaddressed-port",
		Severity: yang.SeverityWarning,
		When:     "A pool port cannot be given its address.",
		Remedy:   "Check the interface, and that the agent has CAP_NET_ADMIN.",
		rules:    []rule{eachRow(unaddressedPort)},
	},

	// Schedulers.
	staleScheduler,
	tooManyUnfit,
	unsyncedScheduler,

	// The servers themselves.
	{
		Name:     "etcd-data-lost",
		Severity: yang.SeverityWarning,
		When:     "etcd has come back empty or rolled back within the last day.",
		Remedy:   "Check 'rackvane pool list' and the running configuration.",
		rules:    []rule{eachRow(lostData)},
	},
	{
		Name:     "unreachable-member",
		Severity: yang.SeverityWarning,
		When:     "A member of a cluster cannot reach another.",
		Remedy:   "Check that member's process, its etcd.advertise and its certificate.",
		rules:    []rule{eachRow(unreachableMember)},
	},
	{
		Name:     "unstored-memory",
		Severity: yang.SeverityWarning,
		When:     "The fabric as built cannot be stored.",
		Remedy:   "A restart would forget what is new. Check the disk of state-dir, or etcd.",
		HiddenBy: []string{PoolStalled},
		rules:    []rule{eachRow(unstoredMemory).alsoOnController()},
	},
	{
		Name:     "ending-certificate",
		Severity: yang.SeverityWarning,
		When:     "The certificate of a role, of its authority or of a gNMI switch ends within 30 days.",
		Remedy:   "Renew it. A role takes the new one on SIGHUP.",
		rules:    []rule{eachRow(ownCertificate).alsoOnController(), eachToldRow(targetCertificate)},
	},
}
