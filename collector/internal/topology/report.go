package topology

import (
	"iter"
	"maps"

	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Tables returns those that the graph reads of a device or of a domain.
func Tables() []*yang.Table {
	return []*yang.Table{
		yang.TableFor[*yang.ComputeLocal](), yang.TableFor[*yang.ComputeRemote](), yang.TableFor[*yang.ComputePort](),
		yang.TableFor[*yang.ComputeDevice](), yang.TableFor[*yang.ComputeMember](),
		yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink](), yang.TableFor[*yang.TopologyInventory](),
		yang.TableFor[*yang.TopologySetAside](),
	}
}

// A report is what one target has told.
type report struct {
	address  string
	snapshot *mib.Snapshot
	context
	leaf *string
	// swept is true for an InfiniBand subnet, whose tree is like a domain's.
	swept bool

	// others has the speakers of a device's members, or of a domain's nodes, by their rows' keys.
	others map[string]*speaker

	// Only a device has these.
	self      *speaker
	neighbors map[neighborKey]*speaker
	ports     *ports.List
	macs      []string
	guids     []string
}

// A neighborKey is that of a row of /compute/remote.
type neighborKey struct{ port, index uint32 }

// toldOf yields the report's speakers, but for the device itself.
func (r *report) toldOf() iter.Seq[*speaker] {
	return func(yield func(*speaker) bool) {
		for _, s := range r.neighbors {
			if !yield(s) {
				return
			}
		}
		maps.Values(r.others)(yield)
	}
}

// A context is what every fact of a report depends on, besides its own row. It
// bears on what is said of nodes and links, and never on who they are.
type context struct {
	domain     string
	stale      bool
	staleSince uint32
}

// domainLeaf returns a leaf that all of the report's nodes share.
func (r *report) domainLeaf() *string {
	if r.leaf == nil || *r.leaf != r.domain {
		r.leaf = yang.Optional(r.domain)
	}
	return r.leaf
}

// SetDevice takes a device's /compute in place of what it told before. A nil
// snapshot removes all that the device told.
func (g *Graph) SetDevice(address, domain string, snapshot *mib.Snapshot) {
	g.readDevice(g.advance(address, domain, snapshot))
}

// SetDomain is SetDevice for the /topology of a collector or a controller. Its
// nodes that name no domain get this one.
func (g *Graph) SetDomain(address, domain string, snapshot *mib.Snapshot) {
	g.readDomain(g.advance(address, domain, snapshot))
}

// advance gives a report its new snapshot, and returns it with the step to that.
func (g *Graph) advance(address, domain string, snapshot *mib.Snapshot) (*report, mib.Delta) {
	r := g.reports[address]
	if r == nil {
		r = &report{address: address, others: map[string]*speaker{}, neighbors: map[neighborKey]*speaker{}}
		g.reports[address] = r
	}
	if snapshot == nil {
		delete(g.reports, address)
	}

	now := context{domain: domain}
	if contact := snapshot.Contact(); !contact.Fresh {
		now.stale, now.staleSince = true, uint32(contact.Since.Unix())
	}
	if now != r.context {
		r.context = now
		g.reconsider(r.self)
		for s := range r.toldOf() {
			g.reconsider(s)
		}
	}

	delta := mib.Delta{Before: r.snapshot, After: snapshot}
	r.snapshot = snapshot
	return r, delta
}

func changed[R yang.Row](d mib.Delta) bool {
	for range mib.Changes[R](d) {
		return true
	}
	return false
}

// aged marks a node's row stale if the report is, and it is not so already.
func (r *report) aged(row *yang.TopologyNode) *yang.TopologyNode {
	if r.stale && !row.GetStale() {
		row.Stale, row.StaleSince = yang.FlagLeaf(true), new(r.staleSince)
	}
	return row
}
