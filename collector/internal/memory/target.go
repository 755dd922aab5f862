package memory

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A target is one that is read, or that has been.
type target struct {
	address string
	row     *yang.TopologyBuiltTarget // Nil for a stranger.
	live    *yang.TopologyTarget      // Nil unless it is read now.
	met     time.Time                 // When this run first heard of it.
	// wasRead is true once it has been among this run's targets.
	wasRead bool
	// wasSilent is true if it once answered, and was stored as silent since before this run.
	wasSilent bool
	// outranks is true while its silence counts for more than a neighbour's last frame.
	outranks bool

	report  *mib.Snapshot
	down    set[string] // A device's ports that have no carrier.
	telling telling     // A domain's.
}

func (t *target) touch(m *Memory) { m.dueTargets.keep(t, true) }

func (t *target) answers() bool { return t.live != nil && t.live.State == yang.TargetStateFresh }

// isUntried reports whether no attempt to read it has ended yet, and one may still.
func (t *target) isUntried() bool {
	if t.live == nil {
		return t.row.SilentSince == nil
	}
	return t.live.State == yang.TargetStateConnecting
}

// streams reports whether what it tells is never older than a moment.
func (t *target) streams() bool { return t.answers() && t.live.Protocol == yang.TargetProtocolGnmi }

func (m *Memory) target(address string) *target {
	t := m.targets[address]
	if t == nil {
		t = &target{address: address, met: m.now}
		m.targets[address] = t
	}
	return t
}

// Tables returns those that Hear reads.
func Tables() []*yang.Table {
	return []*yang.Table{
		yang.TableFor[*yang.ComputePort](), yang.TableFor[*yang.ComputeRemote](), yang.TableFor[*yang.TopologySweep](),
		yang.TableFor[*yang.ComputeLocal](), yang.TableFor[*yang.ComputeDevice](),
		yang.TableFor[*yang.TopologyMemory](), yang.TableFor[*yang.TopologySurvey](),
		yang.TableFor[*yang.TopologyLostNode](), yang.TableFor[*yang.TopologyLostLink](),
	}
}

// Hear takes a target's snapshot, which is nil once the map has dropped it.
func (m *Memory) Hear(address string, report *mib.Snapshot) {
	if report == nil && m.targets[address] == nil {
		return
	}

	t := m.target(address)
	d := mib.Delta{Before: t.report, After: report}
	t.report = report

	if m.controller {
		m.hearDomain(t, d)
		return
	}
	if sweptWhole(d.Before) != sweptWhole(d.After) {
		m.touchSwept()
	}

	m.hearDevices(t, d)
	for before, after := range mib.Changes[*yang.ComputePort](d) {
		if hasNoCarrier(before) != hasNoCarrier(after) || before.GetName() != after.GetName() {
			m.noteCarrier(t, before, false)
			m.noteCarrier(t, after, true)
		}
	}

	// What the map has set aside may since have fallen silent.
	for before, after := range mib.Changes[*yang.ComputeRemote](d) {
		if before != nil && (before.GetChassisId() != after.GetChassisId() || before.GetPortId() != after.GetPortId()) {
			m.touchPort(t, before.GetLocalPort())
		}
	}
}

func hasNoCarrier(port *yang.ComputePort) bool { return port != nil && port.Up != nil && !*port.Up }

func (m *Memory) noteCarrier(t *target, port *yang.ComputePort, holds bool) {
	if !hasNoCarrier(port) {
		return
	}

	t.down.keep(port.GetName(), holds)
	m.touchPort(t, port.GetName())
}

func (m *Memory) touchPort(t *target, name string) {
	for _, c := range m.nodes[t.row.GetNode()].appendCablesAt(nil, name) {
		c.touch(m)
	}
}

// StaysSilent reports whether a target had stopped answering before this run, and has failed again.
func (m *Memory) StaysSilent(address string) bool {
	t := m.targets[address]
	return t != nil && t.wasSilent && t.live.GetState() == yang.TargetStateFailed
}

// Withholds reports whether what a silent target last told must stay off the map.
func (m *Memory) Withholds(address string) bool {
	return m.targets[address] != nil && m.targets[address].row.GetForgotten()
}

// Silent reports whether a node that only its neighbours tell of has a target that
// does not answer, and since when. They may only be holding its last frame.
func (m *Memory) Silent(row *yang.TopologyNode) (since uint32, silent bool) {
	id, n := row.GetId(), m.recognize(row)
	if m.controller {
		return m.silentInDomain(n)
	} else if n != nil {
		id = n.id()
	}

	targets := m.speakers[id]
	at := slices.IndexFunc(targets, func(t *target) bool { return t.outranks })
	if at < 0 || slices.ContainsFunc(targets, (*target).answers) {
		return 0, false
	}
	return m.silentSince(targets[at]), true
}

func (m *Memory) silentSince(t *target) uint32 {
	return cmp.Or(t.row.GetSilentSince(), uint32(m.started.Unix()))
}

func (m *Memory) followTarget(address string, live *yang.TopologyTarget) {
	t := m.target(address)
	was := t.live
	t.live, t.wasRead = live, true
	t.touch(m)

	// Discovery drops a device that nobody hears any more, which is no one's word that it should go.
	if live == nil && (was.Origin != yang.TargetOriginDiscovered || !m.isInTrouble(t, was)) {
		m.removeTarget(t)
	}
}

func (m *Memory) isInTrouble(t *target, last *yang.TopologyTarget) bool {
	n := m.nodes[t.row.GetNode()]
	return n != nil && (last.State != yang.TargetStateFresh || slices.ContainsFunc(n.cables, (*cable).isLost))
}

func (m *Memory) judgeTarget(t *target) {
	m.timetable.remove(t)
	if m.targets[t.address] != t {
		return
	}
	if m.isRemoved(t) {
		m.removeTarget(t)
		return
	}

	m.strangers.keep(t, t.row == nil && !m.mapped && (!t.answers() || m.storage.Awaited))
	if m.strangers[t] {
		return
	}

	m.mustSurvey = m.mustSurvey || t.row == nil
	m.restate(t, m.asBuilt(t))
	m.noteTried(t, !t.isUntried())

	// One that is dead for good goes on being tried, but is no longer missed.
	if t.row.SilentSince != nil && !t.row.GetForgotten() && m.hasExpired(t, *t.row.SilentSince) {
		m.forgetTarget(t)
	}

	t.outranks = !t.answers() && !m.hasPassed(t, timeOf(m.silentSince(t)).Add(m.config.ForgetAfter))
	m.touchTold(t)
}

func (m *Memory) noteTried(t *target, tried bool) {
	if tried && m.untried[t] && len(m.untried) == 1 {
		m.touchMissing()
	}
	m.untried.keep(t, !tried)
}

// isRemoved reports whether a target is no longer read, and nothing is left for it to stand for.
func (m *Memory) isRemoved(t *target) bool {
	switch {
	case t.live != nil:
		return false
	case t.row == nil:
		return true
	case t.row.Origin == yang.TargetOriginDiscovered:
		return m.nodes[t.row.GetNode()] == nil
	case m.config.Clustered:
		return m.hasPassed(t, t.met.Add(min(memberPatience, m.config.ForgetAfter)))
	}
	return m.hasRoster
}

// memberPatience is how long a stored target may take to be named again by another member.
const memberPatience = 5 * time.Minute

// NoteRoster says that the map has all the targets that the settings and clients name.
func (m *Memory) NoteRoster() {
	if m.hasRoster {
		return
	}

	m.hasRoster = true
	for _, t := range m.targets {
		t.touch(m)
	}
}

// asBuilt returns what is to be remembered of a target.
func (m *Memory) asBuilt(t *target) *yang.TopologyBuiltTarget {
	row := yang.TopologyBuiltTarget{Address: &t.address}
	if t.row != nil {
		row = *t.row
	}

	if t.live != nil {
		row.Origin, row.Node = t.live.Origin, cmp.Or(t.live.Node, row.Node)
	}
	switch {
	case t.answers():
		row.SilentSince, row.Forgotten = nil, nil
	case t.live == nil && row.Origin == yang.TargetOriginDiscovered && (m.mapped || t.wasRead):
		row.SilentSince = cmp.Or(row.SilentSince, m.stamp())
	case t.live != nil && t.live.State == yang.TargetStateFailed:
		row.SilentSince = cmp.Or(row.SilentSince, t.live.Since, m.stamp())
	}
	return &row
}

// restate gives a target a new row, or none.
func (m *Memory) restate(t *target, row *yang.TopologyBuiltTarget) {
	if former := t.row.GetNode(); former != row.GetNode() {
		m.touchTold(t)
		m.speakers.keep(former, t, false)
		m.speakers.keep(row.GetNode(), t, true)
		if row != nil && t.answers() {
			m.noteReplacement(m.nodes[former], m.nodes[row.GetNode()])
		}
	}

	t.row = row
	if row == nil {
		m.publish(&yang.TopologyBuiltTarget{Address: &t.address}, hidden)
	} else {
		m.publish(row, remembered)
	}
}

// touchTold has all judged again that a target could tell of.
func (m *Memory) touchTold(t *target) {
	if m.controller {
		m.touchMissing()
		return
	}

	if t.isSubnet() || t.live == nil && t.row.GetNode() == "" {
		m.touchSwept()
	}

	id := t.row.GetNode()
	for _, member := range m.members[id] {
		member.touch(m)
	}

	n := m.nodes[id]
	if n != nil {
		n.touchAround(m)
	}
	if id != "" && (n == nil || n.live.GetSource() == yang.NodeSourceNeighbor) {
		m.chart.Reconsider(id)
	}
}

// removeTarget takes out a target, and all that is missed only for its sake.
func (m *Memory) removeTarget(t *target) {
	n := m.nodes[t.row.GetNode()]
	wasSilent := t.row != nil && t.row.SilentSince != nil

	m.touchTold(t)
	m.restate(t, nil)
	m.timetable.remove(t)
	m.noteTried(t, true)
	m.strangers.keep(t, false)
	m.surveying.keep(t, false)
	delete(m.targets, t.address)
	m.mustSurvey = true // What it told of may be heard by others.

	if n != nil && len(m.speakers[n.id()]) == 0 {
		m.release(n, wasSilent)
	}
}

// forgetTarget keeps what a silent target last told out of the memory and off the map.
func (m *Memory) forgetTarget(t *target) {
	row := *t.row
	row.Forgotten = new(true)
	m.restate(t, &row)
	m.withheld = append(m.withheld, t.address)

	if n := m.nodes[row.GetNode()]; n != nil {
		m.dismiss(n)
	}
}

// TakeWithheld returns the targets for which Withholds has turned true since the last call.
func (m *Memory) TakeWithheld() []string {
	addresses := m.withheld
	m.withheld = nil
	return addresses
}
