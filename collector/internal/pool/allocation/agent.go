package allocation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// An Agent is what an agent last said of itself.
type Agent struct {
	GUID, Name string
	// Node is its place in the topology, and Machine its running kernel.
	Node, Machine string
	Host          bool
	// Reachable says that the report is current, and that orders can be sent.
	Reachable bool
	// Withheld is why it lends nothing more, if anything.
	Withheld Withholding
	// Twin names another agent with the same GUID, which makes both unreachable.
	Twin  string
	Epoch uint64
	Needs []grant.Need
	Ports []Port
}

// A Port is a pool port, with the assigned address that is in force.
type Port struct{ Name, Address string }

// A Report is what a device last said of an entity.
type Report struct {
	GUID, Name         string
	Device, DeviceName string
	Kind               yang.PoolKind
	Size               uint64
	Model              string
	Simulated          bool
	SameMachine        bool
	CutsOff            bool
	Fault              string
	Busy               string // What uses it outside the pool.
	// Identity and Unique are those of its Site. Missing says that the agent
	// cannot find the hardware, and gives the identity that its last grant had.
	Identity string
	Unique   bool
	Missing  bool
	grant.Status
}

type agent struct {
	Agent
	scheduling
	// ordered is true once this term has sent the agent anything.
	ordered bool
	refusal string // Why the last order did not arrive.
	// spentEpoch says that it would refuse this manager's orders, and any later one's.
	spentEpoch bool
	// heard is true once this term has followed the agent's own needs.
	heard bool
	// newQuota is true from a change of its quotas until that has been enforced.
	newQuota bool

	entities  []*entity
	freeLists []*freeList

	addresses   []Address
	unaddressed bool      // Whether the audit trail has said that the prefix ran out.
	retry       time.Time // When an address may be sent again.

	demands     []*demand
	held        map[yang.PoolKind]int
	attachments map[string]grant.Status // By entity.
}

// machine is equal for agents that can share a same-machine entity.
func (a *agent) machine() string { return cmp.Or(a.Machine, a.GUID) }

// silence says why an agent is not reachable.
func (a *agent) silence() string {
	if a.Twin != "" {
		return "has the same GUID as " + a.Twin + "; stop the one whose state-dir is a copy, and delete agent/pool there"
	}
	if a.spentEpoch {
		return fmt.Sprintf("has the epoch %d, which no manager can outbid; stop it, and set epoch to 0 in agent/pool/identity.json of its state-dir", a.Epoch)
	}
	return "is unreachable"
}

func (e *Engine) agent(guid string) *agent {
	a := e.agents[guid]
	if a == nil {
		a = &agent{Agent: Agent{GUID: guid}, held: map[yang.PoolKind]int{}, attachments: map[string]grant.Status{}}
		e.agents[guid] = a
	}
	return a
}

// SetAgent takes an agent's report of itself.
func (e *Engine) SetAgent(report Agent) {
	a := e.agent(report.GUID)
	was := a.Agent
	a.Agent = report
	e.touch(a)

	// An agent that has seen our epoch or a higher one from someone else shows
	// that the ledger was restored or moved. A deposed manager cannot store this.
	rival := report.Epoch > e.epoch || (report.Epoch == e.epoch && !a.ordered)
	a.spentEpoch = rival && !grant.CanOutbid(report.Epoch)
	switch {
	case a.spentEpoch:
		a.Reachable = false
	case rival:
		e.epoch = grant.NextEpoch(report.Epoch)
	}

	if was.Name == a.Name && was.Node == a.Node && was.Machine == a.Machine && was.Host == a.Host && was.Reachable == a.Reachable &&
		was.Twin == a.Twin && was.Withheld == a.Withheld {
		return
	}

	if a.Host {
		e.hosts.Put(a.GUID, a.Name, a)
	} else {
		e.hosts.Delete(a.GUID)
	}
	e.distances.Move(a, was.Node, a.Node)

	for _, x := range a.entities {
		e.restock(x)
		e.touch(x)
	}
	for _, d := range a.demands {
		e.touchAll(d)
		e.mayServe = e.mayServe || d.queued
	}
	for _, guid := range slices.Sorted(maps.Keys(a.attachments)) {
		if a.attachments[guid].Phase != grant.Clear {
			e.touch(e.entity(guid))
		}
	}
}

// SetRefusal notes why orders do not reach an agent, or that they do. It is only
// shown: reports alone say what an order has done.
func (e *Engine) SetRefusal(agentGUID, refusal string) { e.agent(agentGUID).refusal = refusal }

// SetEntity takes a device's report of an entity.
func (e *Engine) SetEntity(agentGUID string, report Report) {
	a, x := e.agent(agentGUID), e.entity(report.GUID)
	if x.owner != nil && x.owner != a {
		return // No agent speaks for another's entity.
	}
	if x.owner != nil && x.Device != report.Device {
		e.ForgetEntity(agentGUID, report.GUID)
	}
	if x.owner == nil {
		a.entities = append(a.entities, x)
		e.devices[report.Device] = append(e.devices[report.Device], x)
	}

	x.owner, x.Report = a, report
	e.restock(x)
	e.touch(x)
}

// ForgetEntity drops the report of an entity. Its grant, if any, stays.
func (e *Engine) ForgetEntity(agentGUID, guid string) {
	x := e.entities[guid]
	if x == nil || x.owner == nil || x.owner.GUID != agentGUID {
		return
	}
	x.owner.entities = without(x.owner.entities, x)
	e.devices[x.Device] = without(e.devices[x.Device], x)
	if len(e.devices[x.Device]) == 0 {
		delete(e.devices, x.Device)
	}
	x.owner, x.Status = nil, grant.Status{}
	e.restock(x)
	e.touch(x)
}

// SetAttachment takes a host's report of an entity. The zero status drops it.
func (e *Engine) SetAttachment(hostGUID, guid string, status grant.Status) {
	host, x := e.agent(hostGUID), e.entity(guid)
	host.attachments[guid] = status
	x.attached = without(x.attached, host)
	if status.Phase != grant.Clear {
		x.attached = append(x.attached, host)
	}
	e.refile(x)
	e.touch(x)
}

func (a *agent) reconcile(e *Engine) {
	e.enforceQuotas(a)
	if a.Reachable {
		e.followNeeds(a)
		e.assignAddresses(a)
	}
	if e.full() {
		e.touch(a)
	}
}
