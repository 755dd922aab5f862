package topology

import (
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Tables returns those that the graph reads of a device or of a domain.
func Tables() []*yang.Table {
	return []*yang.Table{
		yang.TableFor[*yang.ComputeLocal](), yang.TableFor[*yang.ComputeRemote](), yang.TableFor[*yang.ComputePort](),
		yang.TableFor[*yang.ComputeDevice](), yang.TableFor[*yang.ComputeMember](),
		yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink](), yang.TableFor[*yang.TopologyInventory](),
	}
}

// A report is what one target has told.
type report struct {
	address  string
	snapshot *mib.Snapshot
	context
	leaf  *string
	ports ports // Of the node self.
}

// domainLeaf returns a leaf that all of the report's nodes share.
func (r *report) domainLeaf() *string {
	if r.leaf == nil || *r.leaf != r.domain {
		r.leaf = present(r.domain)
	}
	return r.leaf
}

// A context is what every fact of a report depends on, besides its own row.
type context struct {
	domain     string
	self       string // The node that speaks; empty for a domain.
	stale      bool
	staleSince uint32
}

// A reader turns a delta of a report into facts.
type reader func(g *Graph, r *report, d mib.Delta)

// SetDevice takes a device's /compute in place of what it told before. A nil
// snapshot removes all that the device told.
func (g *Graph) SetDevice(address, domain string, snapshot *mib.Snapshot) {
	g.anonymous.note(address, snapshot)
	g.set(address, context{domain: domain, self: g.identity(address, snapshot)}, snapshot, readDevice)
}

// SetDomain is SetDevice for the /topology of a collector or a controller. Its
// nodes that name no domain get this one.
func (g *Graph) SetDomain(address, domain string, snapshot *mib.Snapshot) {
	g.set(address, context{domain: domain}, snapshot, readDomain)
}

func (g *Graph) set(address string, now context, snapshot *mib.Snapshot, read reader) {
	if contact := snapshot.Contact(); !contact.Fresh {
		now.stale, now.staleSince = true, uint32(contact.Since.Unix())
	}

	r := g.reports[address]
	if r == nil {
		r = &report{address: address}
		g.reports[address] = r
	}

	delta := mib.Delta{Before: r.snapshot, After: snapshot}
	if now != r.context || renamesPorts(delta) {
		read(g, r, mib.Delta{Before: r.snapshot})
		r.context, r.ports = now, slices.Collect(mib.All[*yang.ComputePort](snapshot))
		delta.Before = nil
	}

	read(g, r, delta)
	r.snapshot = snapshot
	if snapshot == nil {
		delete(g.reports, address)
	}
}

func changed[R yang.Row](d mib.Delta) bool {
	for range mib.Changes[R](d) {
		return true
	}
	return false
}

// renamesPorts reports whether a port has come, gone or changed a name. Its state and
// speed are nothing to the graph.
func renamesPorts(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.ComputePort](d) {
		if before == nil || after == nil || slices.ContainsFunc(byAnything, func(name func(*yang.ComputePort) string) bool { return name(before) != name(after) }) {
			return true
		}
	}
	return false
}

// aged marks a node's row stale if the report is, and it is not so already.
func (r *report) aged(row *yang.TopologyNode) *yang.TopologyNode {
	if r.stale && !row.GetStale() {
		row.Stale, row.StaleSince = flag(true), new(r.staleSince)
	}
	return row
}
