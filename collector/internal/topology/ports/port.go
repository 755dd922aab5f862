// Package ports is the second step of identity: which spellings are one port.
//
// A node's own List names each port that is heard, where it can. Reconcile then
// lets what two nodes hear of each other name the rest.
package ports

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/yang"
)

// A Port is one end of a sighting, with all that is known of its names. It never changes.
type Port struct {
	// Name is the interface name or else the best that there is, which may be "".
	Name string
	// ID is the LLDP port ID.
	ID string
	// Spellings is the leaf that holds the port's further names.
	Spellings *string
	Doubt     yang.PortDoubt
	// Key tells the port from the others of its node. It is "" for one that is
	// not known or is an aggregate, and so may have any number of cables.
	Key string
	// Own is true if the port's node has named it.
	Own    bool
	Tunnel bool

	// unlisted is true if the node has a list of its ports, and this is not in it.
	unlisted bool
	members  []*Port // Of an aggregate, if they are known.
}

// unknown is the local port of a neighbour for which a device gives none.
var unknown = &Port{Doubt: yang.PortDoubtUnnamed}

// Relayed returns a port as a domain's link has it.
func Relayed(name, id string, spellings *string, doubt yang.PortDoubt, own bool) Port {
	p := Port{Name: name, ID: cmp.Or(id, name), Spellings: spellings, Doubt: doubt, Key: name, Own: own}
	switch {
	case doubt == yang.PortDoubtAggregate:
		p.Key = ""
	case !own && id != "":
		p.Key = id + " " + name
	}
	return p
}

// heardPort returns a port as its frames alone tell of it.
func heardPort(remote *yang.ComputeRemote) (*Port, Evidence) {
	id, description := remote.GetPortId(), remote.GetPortDescription()
	p := &Port{Name: portname.Physical(id), ID: id}
	p.Key = p.Name

	var evidence Evidence
	cutShort := strings.HasPrefix(description, id) && !strings.ContainsAny(id, digits) && id != description
	if cutShort || id == "" || !isName(id, remote.GetPortIdSubtype()) && id != description {
		// One MAC may stand for all of a node's ports, so the description parts them too.
		p.Doubt, p.Key = yang.PortDoubtUnnamed, strings.TrimSpace(id+" "+description)

		// Beside a MAC, a description is the system's own. Beside an ifIndex it may be
		// the operator's, and a bare eth0 the port at the far end.
		switch name := nameIn(description); {
		case name != "" && lldpid.IsMAC(id):
			p.Name, p.Key, p.Doubt, evidence = portname.Physical(name), portname.Physical(name), 0, Description
		case name != "" && (strings.ContainsAny(name, "/.") || name != strings.ToLower(name)):
			p.Name, p.Doubt, evidence = portname.Physical(name), 0, Description|Alias
		}
	} else {
		evidence = layerIf(p.Name != id)
		if remote.GetPortIdSubtype() != lldpid.PortInterfaceName && !remote.GetCdp() && !portname.Same(id, nameIn(description)) {
			evidence |= Alias
		}
	}

	if portname.IsAggregate(p.Name) {
		p.Doubt, p.Key = yang.PortDoubtAggregate, ""
	}

	bare, _, _ := strings.Cut(p.Name, "(") // As in Eth1/1(Port1).
	return p.alsoCalled(portname.Parent(p.Name), bare, nameIn(description), description), evidence
}

// isName tells a port ID that is an interface's name from a MAC, an ifIndex and an alias.
func isName(id string, subtype uint32) bool {
	if _, isMAC := lldpid.MAC(id); isMAC || id == "" {
		return false
	}

	switch subtype {
	case lldpid.PortInterfaceName:
		return true
	case lldpid.Unknown, lldpid.PortLocal, lldpid.PortComponent:
		return portname.IsInterface(id) || !isNumber(id) && !strings.Contains(id, " ") && strings.ContainsAny(id, digits)
	}
	return portname.IsInterface(id)
}

const digits = "0123456789"

func isNumber(s string) bool { return s != "" && strings.Trim(s, digits) == "" }

// aroundName matches what systems write around an interface's name to describe it, as
// in "1/1/2, 10-Gig Ethernet", "GigabitEthernet1/0/1 Interface" and "Interface 3 as eth1".
var aroundName = pattern.New(`^Interface +\d+ as | Interface$|,.*`)

// nameIn returns the interface's name that a description gives, or else "".
func nameIn(description string) string {
	name := description
	if strings.ContainsAny(name, ", ") {
		name = aroundName.ReplaceAllString(name, "")
	}

	if portname.IsInterface(name) {
		return name
	}
	return ""
}

// spellings returns all of the port's names, of which some may be "".
func (p *Port) spellings() []string {
	all := []string{p.Name, p.ID}
	if p.Spellings != nil {
		all = append(all, fabric.SplitTexts(*p.Spellings)...)
	}
	return all
}

// alsoCalled returns the port with further spellings.
func (p *Port) alsoCalled(more ...string) *Port {
	all := p.spellings()
	known := len(all)
	for _, s := range more {
		if s != "" && !slices.ContainsFunc(all, func(other string) bool { return strings.EqualFold(s, other) }) {
			all = append(all, s)
		}
	}
	if len(all) == known {
		return p
	}

	with := *p
	with.Spellings = fabric.JoinTexts(all[2:])
	return &with
}

// Fuller returns the one of two accounts of a port that says more.
func Fuller(p, other *Port) *Port {
	if p.Own != other.Own {
		if p.Own {
			return p.alsoCalled(other.ID)
		}
		return other.alsoCalled(p.ID)
	}

	if p.Spellings == other.Spellings && (p.ID != "" || other.ID == "") {
		return p
	}
	return p.alsoCalled(other.spellings()...)
}

// AnswersTo reports whether the port has the name or the ID of another among its spellings.
func (p *Port) AnswersTo(other *Port) bool { return p.isCalled(other.Name) || p.isCalled(other.ID) }

func (p *Port) isCalled(name string) bool {
	return slices.ContainsFunc(p.spellings(), func(s string) bool { return portname.Same(s, name) })
}

// exact reports whether the port is a single physical one, named or not.
func (p *Port) exact() bool { return p.Key != "" }

// settled reports whether nothing could name the port better.
func (p *Port) settled() bool { return p.Own && p.exact() }

// loose reports whether the port could be any of its node's, for all that its name says.
func (p *Port) loose() bool { return !p.exact() || !p.Own && (p.Doubt != 0 || p.unlisted) }

// mayBe reports whether the port could be another, which is known better.
func (p *Port) mayBe(other *Port) bool {
	if len(p.members) > 0 && other.settled() {
		return slices.ContainsFunc(p.members, func(member *Port) bool { return member.Name == other.Name })
	}
	return p.Name == other.Name || p.loose()
}
