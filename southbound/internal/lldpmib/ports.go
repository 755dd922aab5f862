package lldpmib

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/yang"
)

// A port is a row of lldpLocPortTable, or only a number that a neighbour's row has.
type port struct {
	number          uint32
	subtype         uint32
	id, description string
	iface           *iface // nil until it is found
}

func readLocalPorts(agent Agent, v version) map[uint32]*port {
	ports := map[uint32]*port{}
	for column := uint32(2); column <= 4; column++ {
		for n, value := range walkNumbered(agent, v.local(7, 1, column)) {
			p := cmp.Or(ports[n], &port{number: n})
			ports[n] = p
			switch column {
			case 2:
				p.subtype = number(value)
			case 3:
				p.id = lldpid.Port(int(p.subtype), []byte(value.Octets))
			case 4:
				p.description = line(value.Octets)
			}
		}
	}

	if v.descriptions != nil {
		for index, value := range agent.Walk(v.descriptions) {
			if len(index) > 0 && ports[index[0]] == nil {
				ports[index[0]] = &port{number: index[0], description: line(value.Octets)}
			}
		}
	}
	return ports
}

// resolvedPorts are the rows of /compute/port, some of which LLDP has numbered.
type resolvedPorts struct {
	byIndex, byNumber map[uint32]*yang.ComputePort
}

// resolvePorts finds the interface behind each LLDP port number. The number is a
// bridge port on one device, an ifIndex on another and neither on a third, so
// what a port calls itself counts for more.
func resolvePorts(v version, advertised map[uint32]*port, heard []*neighbor, all interfaces) *resolver {
	for _, n := range heard {
		if numbered(n.port) && advertised[n.port] == nil {
			advertised[n.port] = &port{number: n.port}
		}
	}

	r := &resolver{interfaces: all, taken: map[*iface]bool{}}
	r.ports = slices.SortedFunc(maps.Values(advertised), func(a, b *port) int { return cmp.Compare(a.number, b.number) })
	if v.ifIndex {
		r.match(func(p *port) *iface { return r.byIndex[p.number] })
	}
	r.matchByName()
	for _, numbering := range r.numberings() {
		r.match(func(p *port) *iface { return numbering[p.number] })
	}
	return r
}

type resolver struct {
	interfaces
	ports []*port
	taken map[*iface]bool
}

// match gives each port that has no interface yet the one that guess returns,
// unless another port has it or would get it too.
func (r *resolver) match(guess func(*port) *iface) {
	claims := map[*iface][]*port{}
	for _, p := range r.ports {
		if p.iface == nil {
			i := guess(p)
			claims[i] = append(claims[i], p)
		}
	}

	for i, ports := range claims {
		if i != nil && len(ports) == 1 && !r.taken[i] {
			ports[0].iface, r.taken[i] = i, true
		}
	}
}

// matchByName tries the evidence in order of strength. A description is often
// the operator's, and may well name the port at the far end.
func (r *resolver) matchByName() {
	for _, d := range []directory{r.byName, r.byDescription, r.byMAC} {
		r.match(func(p *port) *iface { return only(d.find(p.id)) })
	}

	r.match(func(p *port) *iface {
		if p.subtype != lldpid.PortInterfaceAlias {
			return nil
		}
		return only(r.byAlias.find(p.id))
	})

	r.match(func(p *port) *iface { return r.numberedAndCalled(p, p.id) })
	r.match(func(p *port) *iface { // A port's layers may each be an interface of its name.
		if namesakes := r.byName.find(p.id); len(namesakes) > 0 {
			return namesakes[0]
		}
		return nil
	})

	r.match(func(p *port) *iface { return r.numberedAndCalled(p, p.description) })
	r.match(func(p *port) *iface { return r.abbreviated(p.id) })
	if r.idsAreIndexes() {
		r.match(func(p *port) *iface { return r.byIndex[p.numericID()] })
	}
	for _, d := range []directory{r.byName, r.byDescription} {
		r.match(func(p *port) *iface { return only(d.find(p.description)) })
	}
}

// numberedAndCalled returns the one interface that has both the port's number, as
// a bridge port or as an ifIndex, and that name. Otherwise it returns nil.
func (r *resolver) numberedAndCalled(p *port, name string) *iface {
	candidates := slices.Compact([]*iface{r.byBridgePort[p.number], r.byIndex[p.number]})
	return only(slices.DeleteFunc(candidates, func(i *iface) bool { return !i.answersTo(name) }))
}

// numericID returns the port's ID if that is a number, or else zero.
func (p *port) numericID() uint32 {
	n, err := strconv.ParseUint(p.id, 10, 32)
	if err != nil {
		return 0
	}
	return uint32(n)
}

// idsAreIndexes reports whether the port IDs that are numbers are ifIndexes, and
// not labels on the front panel: whether they name at least as many Ethernet
// ports that way as the bridge's map does.
func (r *resolver) idsAreIndexes() bool {
	lead := 0
	for _, p := range r.ports {
		if id := p.numericID(); id != 0 {
			lead += fit(r.byIndex[id]) - fit(r.byBridgePort[p.number])
		}
	}
	return lead >= 0
}

// fit says how well an interface would do as an LLDP port.
func fit(i *iface) int {
	switch {
	case i == nil:
		return 0
	case i.ethernet:
		return 2
	}
	return 1
}

// numberings returns what the device's port numbers may be, the likelier first:
// bridge ports, as the standard has it, or ifIndexes. It leaves out one that the
// ports already found mostly contradict.
func (r *resolver) numberings() []map[uint32]*iface {
	type candidate struct {
		numbering  map[uint32]*iface
		votes, fit int
	}
	candidates := []*candidate{{numbering: r.byBridgePort}, {numbering: r.byIndex}}

	for _, c := range candidates {
		for _, p := range r.ports {
			i := c.numbering[p.number]
			c.fit += fit(i)
			switch {
			case i == nil || p.iface == nil:
			case i == p.iface:
				c.votes++
			default:
				c.votes--
			}
		}
	}

	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Or(b.votes-a.votes, b.fit-a.fit) })
	var likely []map[uint32]*iface
	for _, c := range candidates {
		if c.votes >= 0 {
			likely = append(likely, c.numbering)
		}
	}
	return likely
}

// result has a row for each port of LLDP and of CDP, and for each other Ethernet
// port, since a device may leave out of its tables a port that a neighbour hears.
func (r *resolver) result(cache []*cdpEntry, texts texts) resolvedPorts {
	result := resolvedPorts{byIndex: map[uint32]*yang.ComputePort{}, byNumber: map[uint32]*yang.ComputePort{}}
	named := map[string]bool{}
	for _, p := range r.ports {
		i := p.iface
		if i == nil {
			i = &iface{index: p.number}
			if r.byIndex[i.index] != nil {
				i.index |= 1 << 31 // Above every ifIndex.
			}
		}

		row := p.row(i, texts)
		named[row.GetName()] = true
		result.byIndex[i.index], result.byNumber[p.number] = row, row
	}

	for _, i := range r.ordered {
		if i.ethernet && !r.taken[i] && !named[i.label()] {
			result.byIndex[i.index] = (&port{number: i.index}).row(i, texts)
		}
	}

	for _, e := range cache {
		if result.byIndex[e.ifIndex] == nil {
			result.byIndex[e.ifIndex] = (&port{number: e.ifIndex}).row(cmp.Or(r.byIndex[e.ifIndex], &iface{index: e.ifIndex}), texts)
		}
	}
	return result
}

func (p *port) row(i *iface, texts texts) *yang.ComputePort {
	label := p.id
	if _, isMAC := lldpid.MAC(p.id); isMAC {
		label = cmp.Or(p.description, p.id)
	}

	row := &yang.ComputePort{
		Index:         new(i.index),
		Name:          texts.share(cmp.Or(i.name, i.description, label, p.description, strconv.FormatUint(uint64(p.number), 10))),
		PortId:        texts.share(p.id),
		PortIdSubtype: yang.Optional(p.subtype),
		Description:   texts.share(cmp.Or(p.description, i.description)),
		Alias:         texts.share(i.alias),
		Mac:           yang.Optional(i.mac),
		Up:            i.up,
		Kind:          i.kind,
		Parent:        texts.share(i.parent),
		Aggregate:     texts.share(i.aggregate),
	}
	if i.description != row.GetName() && i.description != row.GetDescription() {
		row.LongName = texts.share(i.description)
	}
	return row
}
