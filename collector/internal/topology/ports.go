package topology

import (
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// ports is a node's own list of its ports.
type ports []*yang.ComputePort

// The ways in which a port is named, most telling first.
var (
	byWords = []func(*yang.ComputePort) string{
		(*yang.ComputePort).GetName,
		(*yang.ComputePort).GetAlias,
		(*yang.ComputePort).GetDescription,
	}
	byAnything = []func(*yang.ComputePort) string{
		(*yang.ComputePort).GetPortId,
		(*yang.ComputePort).GetName,
		(*yang.ComputePort).GetMac,
		(*yang.ComputePort).GetAlias,
		(*yang.ComputePort).GetDescription,
		func(p *yang.ComputePort) string { return strconv.FormatUint(uint64(p.GetIndex()), 10) },
	}
)

// find returns the interface name of the one port that spelling names, or "".
// A spelling that several ports share, as a switch's one MAC, names none.
func (ps ports) find(spelling string, ways []func(*yang.ComputePort) string) string {
	if spelling == "" {
		return ""
	}

	for _, way := range ways {
		name, matches := "", 0
		for _, p := range ps {
			if strings.EqualFold(way(p), spelling) {
				name, matches = p.GetName(), matches+1
			}
		}
		if matches == 1 {
			return name
		}
	}
	return ""
}

// named returns the port that has this very interface name, or nil.
func (ps ports) named(name string) *yang.ComputePort {
	for _, p := range ps {
		if p.GetName() == name {
			return p
		}
	}
	return nil
}

// advertised returns the port ID that a port sends, or "".
func (ps ports) advertised(name string) string { return ps.named(name).GetPortId() }

// respell returns the name of a port that its own node, perhaps over another
// protocol, or the operator has named.
func (ps ports) respell(e end) string {
	if ps.named(e.port) != nil {
		return e.port
	}
	for _, spelling := range []string{e.portID, e.port} {
		if name := ps.find(spelling, byAnything); name != "" {
			return name
		}
	}
	return e.port
}
