package ports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/yang"
)

// A List is a node's own list of its ports. A nil one is empty.
type List struct {
	rows []*yang.ComputePort
	// physical has, for each row, the port that has its cable.
	physical []*Port
	// byName has the rows' places, in the order of their names. Maps would take several times the memory.
	byName    []int
	spellings []spelled // Sorted.
}

// spelled is a folded spelling with its port, which is nil if several share it.
type spelled struct {
	folded string
	port   *Port
}

// ways are those in which a port is named, the most telling first.
var ways = []func(*yang.ComputePort) string{
	(*yang.ComputePort).GetPortId,
	(*yang.ComputePort).GetName,
	(*yang.ComputePort).GetLongName,
	(*yang.ComputePort).GetPermanentMac,
	(*yang.ComputePort).GetMac,
	(*yang.ComputePort).GetAlias,
	(*yang.ComputePort).GetDescription,
	func(row *yang.ComputePort) string {
		return strconv.FormatUint(uint64(cmp.Or(row.GetIfIndex(), row.GetIndex())), 10)
	},
}

// SameNames reports whether two rows of a port differ in nothing that a List reads.
func SameNames(a, b *yang.ComputePort) bool {
	return a != nil && b != nil && a.Kind == b.Kind && a.GetGuid() == b.GetGuid() &&
		a.GetParent() == b.GetParent() && a.GetAggregate() == b.GetAggregate() &&
		!slices.ContainsFunc(ways, func(way func(*yang.ComputePort) string) bool { return way(a) != way(b) })
}

// NewList returns the list of these rows, which are in the order of their indexes.
func NewList(rows []*yang.ComputePort) *List {
	if len(rows) == 0 {
		return nil
	}

	l := &List{rows: rows, physical: make([]*Port, len(rows)), byName: make([]int, len(rows))}
	for i, row := range rows {
		l.byName[i], l.physical[i] = i, ownPort(row)
	}
	slices.SortStableFunc(l.byName, func(i, j int) int { return strings.Compare(rows[i].GetName(), rows[j].GetName()) })

	l.foldLayers()
	l.indexSpellings()
	l.giveSpellings()
	return l
}

// named returns the place of the first row that has this very name.
func (l *List) named(name string) (place int, listed bool) {
	at, listed := slices.BinarySearchFunc(l.byName, name, func(i int, name string) int { return strings.Compare(l.rows[i].GetName(), name) })
	if !listed {
		return 0, false
	}
	return l.byName[at], true
}

// spelled returns the one port that has a spelling, or nil.
func (l *List) spelled(name string) *Port {
	at, listed := slices.BinarySearchFunc(l.spellings, portname.Fold(name), func(s spelled, folded string) int { return strings.Compare(s.folded, folded) })
	if !listed {
		return nil
	}
	return l.spellings[at].port
}

// ownPort returns the port of a row, taken by itself.
func ownPort(row *yang.ComputePort) *Port {
	name := row.GetName()
	bare, _, _ := strings.Cut(name, ", ") // An ifDescr may go on with the speed and the operator's words.
	p := &Port{Name: portname.Physical(bare), ID: row.GetPortId(), Key: name, Own: true, Tunnel: row.Kind == yang.PortKindTunnel}

	switch _, isMAC := lldpid.MAC(name); {
	case row.Kind == yang.PortKindAggregate || row.Kind == 0 && portname.IsAggregate(name):
		p.Doubt, p.Key = yang.PortDoubtAggregate, ""
	case name == "" || isMAC || isNumber(name) && name != row.GetDescription():
		p.Doubt = yang.PortDoubtUnnamed

		// With no row in IF-MIB, only LLDP's number and description are known of it.
		if described := nameIn(row.GetDescription()); described != "" && row.Mac == nil && row.LongName == nil {
			p.Name, p.Doubt = portname.Physical(described), 0
		}
	}
	return p
}

// foldLayers gives each row that lies on one other port that port in place of its own.
func (l *List) foldLayers() {
	members := map[string][]*Port{}
	for i, row := range l.rows {
		if row.Aggregate != nil {
			members[*row.Aggregate] = append(members[*row.Aggregate], l.physical[i])
		}
	}

	own := slices.Clone(l.physical)
	for i := range l.rows {
		bottom := l.bottomOf(i)
		p, name := own[bottom], l.rows[bottom].GetName()
		if p.Doubt == yang.PortDoubtAggregate {
			p.members = members[cmp.Or(portname.Parent(name), name)]
		}
		if len(p.members) == 1 {
			p = p.members[0]
		}
		l.physical[i] = p
	}
}

// bottomOf returns the row on which a unit or a VLAN device lies, or else its own.
func (l *List) bottomOf(i int) int {
	const maxLayers = 4 // And so an end to rows that are each other's parents.
	for range maxLayers {
		row := l.rows[i]
		below, listed := l.named(cmp.Or(row.GetParent(), portname.Parent(row.GetName()), portname.Physical(row.GetName())))
		if !listed {
			break
		}

		// The lane of a split port may be named like a VLAN device, but has its own MAC.
		mac, parents := row.GetMac(), l.rows[below].GetMac()
		if row.Parent == nil && mac != parents && mac != "" && parents != "" && portname.Physical(row.GetName()) == row.GetName() {
			break
		}
		i = below
	}
	return i
}

// indexSpellings gives each spelling to the port that has it in the most telling way.
func (l *List) indexSpellings() {
	type claim struct {
		spelled
		way int
	}

	var room [64]claim // Enough for most hosts.
	claims := slices.Grow(room[:0], len(ways)*len(l.rows))
	for w, way := range ways {
		for i, row := range l.rows {
			if folded := portname.Fold(way(row)); folded != "" {
				claims = append(claims, claim{spelled: spelled{folded: folded, port: l.physical[i]}, way: w})
			}
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Or(strings.Compare(a.folded, b.folded), a.way-b.way) })

	best := claims[:0]
	for _, c := range claims {
		switch last := len(best) - 1; {
		case last < 0 || best[last].folded != c.folded:
			best = append(best, c)
		case best[last].way == c.way && best[last].port != c.port:
			best[last].port = nil
		}
	}

	l.spellings = make([]spelled, len(best))
	for i, c := range best {
		l.spellings[i] = c.spelled
	}
}

// giveSpellings tells each port those of its names that mean no other.
func (l *List) giveSpellings() {
	names := make([]string, 0, len(ways)+2)
	for i, row := range l.rows {
		p := l.physical[i]
		p.ID = cmp.Or(p.ID, row.GetPortId())

		names = append(names[:0], row.GetName())
		for _, way := range ways {
			if name := way(row); l.spelled(name) == p {
				names = append(names, name)
			}
		}
		p.Spellings = p.alsoCalled(append(names, row.GetAggregate())...).Spellings
	}
}

// Len returns the number of rows.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return len(l.rows)
}

// Advertised returns the port ID that the port of this very name sends, or "".
func (l *List) Advertised(name string) string {
	if l == nil {
		return ""
	}
	if i, listed := l.named(name); listed {
		return l.rows[i].GetPortId()
	}
	return ""
}

// Local returns a port that its own node has named, perhaps over another protocol,
// or that the operator has. Its ID may be "".
func (l *List) Local(name, id string) (*Port, Evidence) {
	if name == "" {
		if l != nil && len(l.rows) == 1 {
			return l.physical[0], 0
		}
		return unknown, 0
	}

	if l != nil {
		if i, listed := l.named(name); listed {
			return l.physical[i], layerIf(l.physical[i].Key != name && l.physical[i].exact())
		}
		for _, spelling := range []string{id, name} {
			if p, evidence := l.find(spelling); p != nil {
				return p, evidence
			}
		}
		if p := l.abbreviated(name); p != nil {
			return p, 0
		}
	}
	return ownPort(&yang.ComputePort{Name: &name, PortId: &id}), 0
}

// Heard returns the port of which a neighbour's row tells.
func (l *List) Heard(remote *yang.ComputeRemote) (*Port, Evidence) {
	if l == nil {
		return heardPort(remote)
	}

	if p, evidence := l.find(remote.GetPortId()); p != nil {
		return p, evidence
	}
	if p := l.abbreviated(portname.Physical(remote.GetPortId())); p != nil {
		return p.alsoCalled(remote.GetPortId()), 0
	}
	if p := l.described(remote.GetPortDescription()); p != nil {
		return p, Description
	}

	p, evidence := heardPort(remote)
	p.unlisted = true
	return p, evidence
}

func layerIf(above bool) Evidence {
	if above {
		return Layer
	}
	return 0
}

// find returns the one port that has a spelling, or that lies under it, or nil.
func (l *List) find(spelling string) (*Port, Evidence) {
	if p := l.spelled(spelling); p != nil {
		return p, 0
	}

	for _, under := range []string{portname.Physical(spelling), portname.Parent(spelling)} {
		if p := l.spelled(under); p != nil {
			return p, Layer
		}
	}
	return nil, 0
}

func (l *List) abbreviated(name string) *Port {
	return l.only(func(row *yang.ComputePort) bool { return portname.Same(row.GetName(), name) })
}

// described goes by the ports' own descriptions first: the operator's may be the
// name of the port at the far end.
func (l *List) described(description string) *Port {
	if description == "" {
		return nil
	}

	if p := l.only(func(row *yang.ComputePort) bool {
		return row.GetDescription() == description || row.GetAlias() == description
	}); p != nil {
		return p
	}
	if name := cmp.Or(nameIn(description), description); !isNumber(name) {
		p, _ := l.find(name)
		return p
	}
	return nil
}

// only returns the one port whose rows fit, or nil.
func (l *List) only(fits func(*yang.ComputePort) bool) (found *Port) {
	for i, row := range l.rows {
		if !fits(row) {
			continue
		}
		if found != nil && found != l.physical[i] {
			return nil
		}
		found = l.physical[i]
	}
	return found
}
