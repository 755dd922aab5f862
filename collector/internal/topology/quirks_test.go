package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A site is a true fabric, each of whose machines tells of it in its own odd way.
type site struct {
	machines []*machine
	cables   [][2]*jack
}

// The ways in which a machine names a port in its frames.
const (
	byName = iota
	byLongName
	byIfIndex
	byMAC
	byUnit
	byBridgePath
	byOneMACForAll
)

// The ways in which it names the port on which it hears a neighbour.
const (
	truly = iota
	fromZero
	asZero
	byAggregate
)

type machine struct {
	number   int
	name     string
	isSwitch bool
	polled   bool
	jacks    []*jack

	idPerPort, listsMACs bool   // A switch sends each port's MAC as its chassis ID.
	sharedID             string // A host sends what strangers send too.
	factoryName          bool
	laggingName          string
	portIDs, localPorts  int
	speaksCDP            bool // Its twin stands in its neighbours' LLDP tables.
	forwards             bool // A leaf passes its hosts' frames on to all its ports.
	vlans, bmc, oldID    bool
	crossedBond          bool
}

// A jack is a port. One of a switch has several peers if a silent switch hangs on it.
type jack struct {
	*machine
	index int
	peers []*jack
}

func mac(kind, machine, port int) string {
	return fmt.Sprintf("02:00:00:%02x:%02x:%02x", kind, machine, port)
}

func (m *machine) GoString() string { return m.name }

func (m *machine) chassisID() string { return cmp.Or(m.sharedID, mac(0, m.number, 0)) }

func (j *jack) mac() string { return mac(1, j.number, j.index) }

func (j *jack) portName() string {
	if j.isSwitch {
		return fmt.Sprint("Te1/", j.index)
	}
	return fmt.Sprint("eth", j.index-1)
}

func (j *jack) longName() string {
	if j.isSwitch {
		return fmt.Sprint("TenGigabitEthernet1/", j.index)
	}
	return j.portName()
}

// portID returns the port's ID, its subtype and the description that goes with it.
func (j *jack) portID() (id string, subtype uint32, description string) {
	switch j.portIDs {
	case byLongName:
		return j.longName(), lldpid.PortInterfaceName, "uplink"
	case byIfIndex:
		return strconv.Itoa(500 + j.index), lldpid.PortLocal, j.portName()
	case byMAC:
		return j.mac(), lldpid.PortMAC, j.portName()
	case byUnit:
		return j.portName() + ".0", lldpid.PortInterfaceName, ""
	case byBridgePath:
		return "br0/bond0/" + j.portName(), lldpid.PortInterfaceName, ""
	case byOneMACForAll:
		return mac(0, j.number, 0), lldpid.PortMAC, j.longName()
	}
	return j.portName(), lldpid.PortInterfaceName, ""
}

func (s *site) add(name string, isSwitch, polled bool) *machine {
	m := &machine{number: len(s.machines) + 1, name: name, isSwitch: isSwitch, polled: polled}
	s.machines = append(s.machines, m)
	return m
}

func (m *machine) newJack() *jack {
	m.jacks = append(m.jacks, &jack{machine: m, index: len(m.jacks) + 1})
	return m.jacks[len(m.jacks)-1]
}

func (s *site) cable(a, b *jack) {
	a.peers, b.peers = append(a.peers, b), append(b.peers, a)
	s.cables = append(s.cables, [2]*jack{a, b})
}

// drawSite draws a fabric of which some machines are polled. If it is to be knowable,
// the leaves are among them, and each quirk comes with the evidence that undoes it.
func drawSite(t *rapid.T, knowable bool) *site {
	s := new(site)
	some := func(label string, least, most int) int { return rapid.IntRange(least, most).Draw(t, label) }
	maybe := func(label string) bool { return rapid.Bool().Draw(t, label) }

	var spines, leaves []*machine
	for i := range some("spines", 1, 2) {
		spines = append(spines, s.add(fmt.Sprint("spine", i), true, maybe("polled")))
	}
	for i := range some("leaves", 1, 3) {
		leaf := s.add(fmt.Sprintf("leaf1.pod-%c", 'a'+i), true, knowable || maybe("polled"))
		leaves = append(leaves, leaf)
		for _, spine := range spines {
			for range some("uplinks", 1, 2) {
				s.cable(leaf.newJack(), spine.newJack())
			}
		}
	}

	for i := range some("hosts", 1, 5) {
		host := s.add(fmt.Sprint("gpu", i), false, maybe("polled"))
		for range some("rails", 1, 2) {
			s.cable(host.newJack(), leaves[some("leaf", 0, len(leaves)-1)].newJack())
		}
	}
	if behind := some("behind a silent switch", 0, 3); behind > 1 {
		shared := leaves[0].newJack()
		for i := range behind {
			s.cable(s.add(fmt.Sprint("desk", i), false, maybe("polled")).newJack(), shared)
		}
	}

	for _, m := range slices.Backward(s.machines) { // What a switch can get away with depends on its hosts.
		m.drawQuirks(t, knowable)
	}
	return s
}

func (m *machine) drawQuirks(t *rapid.T, knowable bool) {
	has := func(quirk string) bool { return rapid.IntRange(0, 3).Draw(t, m.name+" "+quirk) == 3 }
	oneOf := func(quirk string, ways ...int) int { return rapid.SampledFrom(ways).Draw(t, m.name+" "+quirk) }

	m.speaksCDP = has("CDP")
	if m.polled && has("lagging name") {
		m.laggingName = "old-" + m.name
	}

	if m.isSwitch {
		m.idPerPort, m.listsMACs = has("ID for each port"), !has("no MACs")
		m.portIDs = oneOf("port IDs", byName, byLongName, byIfIndex, byMAC, byUnit, byOneMACForAll)
		m.forwards = strings.HasPrefix(m.name, "leaf") && has("forwards")

		// Only a peer that is polled can show on which port it is heard.
		polledPeer := func(j *jack) bool { return len(j.peers) == 1 && j.peers[0].polled }
		confusing := func(j *jack) bool {
			return !polledPeer(j) || j.peers[0].bmc || j.peers[0].crossedBond || j.peers[0].localPorts != truly
		}
		switch {
		case m.forwards:
		case !knowable && (m.jacks[0].peers[0].forwards || m.jacks[0].peers[0].bmc):
			m.localPorts = oneOf("local ports", truly, byAggregate) // What is heard on port 0 could be on any.
		case !knowable:
			m.localPorts = oneOf("local ports", truly, fromZero, byAggregate)
		case !slices.ContainsFunc(m.jacks, confusing):
			m.localPorts = oneOf("local ports", truly, fromZero, asZero, byAggregate)
		case slices.ContainsFunc(m.jacks[1:], polledPeer):
			m.localPorts = oneOf("local ports", truly, fromZero)
		}
		return
	}

	m.listsMACs = true
	m.portIDs = oneOf("port IDs", byName, byMAC, byBridgePath)
	m.vlans, m.bmc, m.oldID = has("VLANs"), has("BMC"), has("old ID")
	m.crossedBond = m.polled && has("crossed bond")
	switch oneOf("identity", 0, 0, 1, 2, 3) {
	case 1:
		m.sharedID, m.laggingName = "vmnic0", ""
	case 2:
		if len(m.jacks[0].peers[0].peers) == 1 { // On one port, LLDP would take two such for one neighbour.
			m.sharedID, m.laggingName = mac(9, 9, 9), ""
		}
	case 3:
		m.factoryName, m.speaksCDP, m.oldID, m.laggingName = true, false, false, ""
	}
}

func (m *machine) sentName() string {
	if m.factoryName {
		return "localhost"
	}
	return cmp.Or(m.laggingName, m.name)
}

func (m *machine) address() string {
	if m.factoryName {
		return "192.168.1.1"
	}
	return fmt.Sprint("192.0.2.", m.number)
}

func (m *machine) capabilities() *uint32 {
	if m.isSwitch {
		return new(uint32(lldpid.Bridge))
	}
	return new(uint32(lldpid.Station))
}

// frame returns the neighbour that a jack's own frames make. Its description names the true machine.
func (j *jack) frame() *yang.ComputeRemote {
	id, subtype, description := j.portID()
	row := &yang.ComputeRemote{
		ChassisId: new(j.chassisID()), SystemName: new(j.sentName()), SystemDescription: new("is " + j.name),
		PortId: &id, PortIdSubtype: &subtype, PortDescription: yang.Optional(description),
		ManagementAddress: new(j.address()), EnabledCapabilities: j.capabilities(),
	}
	if j.idPerPort {
		row.ChassisId = new(j.mac())
	}
	if !j.isSwitch {
		withGPUs(row, 800)
	}
	return row
}

// speakers returns all that is heard on a jack's cable.
func (j *jack) speakers() []*yang.ComputeRemote {
	rows := []*yang.ComputeRemote{j.frame()}
	if j.vlans {
		for _, vlan := range []string{".100", ".200"} {
			row := j.frame()
			if j.portIDs == byMAC {
				row.PortDescription = new(j.portName() + vlan)
			} else {
				row.PortId = new(j.portName() + vlan)
			}
			rows = append(rows, row)
		}
	}

	if j.speaksCDP {
		rows = append(rows, &yang.ComputeRemote{ChassisId: new(j.sentName() + "(FOC1234)"), PortId: new(j.longName())})
	}
	if j.bmc && j.index == 1 {
		rows = append(rows, &yang.ComputeRemote{ChassisId: new(mac(2, j.number, 0)), PortId: new(mac(2, j.number, 0))})
	}
	if j.oldID && j.index == 1 {
		old := j.frame()
		old.ChassisId, old.State = new(mac(3, j.number, 0)), 0
		rows = append(rows, old)
	}
	return rows
}

// heard returns all that a jack hears.
func (j *jack) heard() (rows []*yang.ComputeRemote) {
	for _, peer := range j.peers {
		rows = append(rows, peer.speakers()...)

		for _, other := range peer.peers {
			if other != j {
				rows = append(rows, other.frame())
			}
		}
		for _, other := range peer.jacks {
			if peer.forwards && other != peer && !other.peers[0].isSwitch && len(other.peers) == 1 {
				rows = append(rows, other.peers[0].frame())
			}
		}
	}

	for _, member := range j.jacks {
		if j.crossedBond && member != j {
			rows = append(rows, member.peers[0].frame())
		}
	}
	return rows
}

// report returns the machine's /compute.
func (m *machine) report() *mib.Snapshot {
	local := &yang.ComputeLocal{
		ChassisId: new(m.chassisID()), Name: &m.name, AdvertisedName: yang.Optional(m.laggingName), Description: new("is " + m.name),
		ManagementAddress: new(m.address()), EnabledCapabilities: m.capabilities(),
	}
	if m.factoryName {
		local.Name = new(m.sentName())
	}
	if !m.isSwitch {
		local.State, local.GraphicsMax = serving, new(uint32(800))
	}

	rows := []yang.Row{local}
	for _, j := range m.jacks {
		rows = append(rows, j.portRows()...)
		for _, remote := range j.heard() {
			remote.LocalPortIndex, remote.Index, remote.LocalPort = new(uint32(j.index)), new(uint32(len(rows))), yang.Optional(j.localName())
			rows = append(rows, remote)
		}
	}
	return fixture.Snapshot(rows...)
}

func (j *jack) portRows() []yang.Row {
	id, _, description := j.portID()
	row := &yang.ComputePort{
		Index: new(uint32(500 + j.index)), Name: new(j.portName()), LongName: new(j.longName()), PortId: &id, Description: yang.Optional(description),
	}
	if j.listsMACs {
		row.Mac = new(j.mac())
	}
	if j.localPorts != byAggregate {
		return []yang.Row{row}
	}

	row.Aggregate = new(j.localName())
	return []yang.Row{row, &yang.ComputePort{Index: new(uint32(900 + j.peers[0].number)), Name: row.Aggregate, Kind: yang.PortKindAggregate}}
}

// localName returns the port on which the machine says that it hears what the jack does.
func (j *jack) localName() string {
	switch {
	case j.localPorts == fromZero && j.index > 1:
		return j.jacks[j.index-2].portName()
	case j.localPorts == fromZero, j.localPorts == asZero:
		return ""
	case j.localPorts == byAggregate:
		return fmt.Sprint("Po", j.peers[0].number)
	}
	return j.portName()
}
