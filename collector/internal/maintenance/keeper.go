// Package maintenance keeps /topology/maintenance. A collector's Keeper derives it from
// the windows in its running configuration. A controller's Relay shows those of its
// domains, and passes windows on to them.
package maintenance

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

type window = yang.TopologyMaintenanceWindow

var (
	windows = yang.TableFor[*window]()
	inForce = yang.TableFor[*yang.TopologyMaintenance]()
)

// A Keeper follows each window's node and port through changes of their IDs and names,
// until its time ends.
type Keeper struct {
	served  *mib.Store
	domain  string
	loop    *derive.Loop
	changes *mib.Watcher

	// The IDs and the stems of names that have a window, and the IDs that have one for a port.
	nodes, withPort map[string]bool
	due             time.Time
}

// NewKeeper returns once served shows the windows that it holds.
func NewKeeper(served *mib.Store, domain string) *Keeper {
	k := &Keeper{served: served, domain: domain}
	k.loop = derive.New(k.step)
	k.changes = k.loop.Watch(served, mib.Self, windows, yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink]())
	k.changes.Overlook(compute.Load()...)

	k.loop.Do(func() {})
	return k
}

// Run keeps the table current until ctx ends.
func (k *Keeper) Run(ctx context.Context) error { return k.loop.Run(ctx) }

func (k *Keeper) step(now time.Time) (due time.Time) {
	hasEnded := k.due != derive.Never && !now.Before(k.due)
	if slices.ContainsFunc(k.changes.Take(), k.matters) || hasEnded {
		k.publish(k.served.Snapshot(mib.Self), now)
	}
	return nextLook(k.due, now)
}

// matters spares the fabric's graph from being built for load, or for others' cables.
func (k *Keeper) matters(change mib.Delta) bool {
	if slices.Contains(slices.Collect(change.Tables()), windows) {
		return true
	}
	if len(k.nodes) == 0 {
		return false
	}

	hasWindow := func(n *yang.TopologyNode) bool { return k.nodes[n.GetId()] || k.nodes[names.Stem(n.GetName())] }
	for before, after := range mib.Changes[*yang.TopologyNode](change) {
		isAsBefore := before.GetId() == after.GetId() && before.GetName() == after.GetName() && before.GetStale() == after.GetStale()
		if !isAsBefore && (hasWindow(before) || hasWindow(after)) {
			return true
		}
	}

	for _, link := range mib.Changes[*yang.TopologyLink](change) {
		if k.withPort[link.GetANode()] || k.withPort[link.GetBNode()] {
			return true
		}
	}
	return false
}

func (k *Keeper) publish(s *mib.Snapshot, now time.Time) {
	k.nodes, k.withPort = map[string]bool{}, map[string]bool{}

	var shown showing
	for w := range mib.All[*window](s) {
		row := rowOf(s, w)
		if k.domain != "" {
			row.Domain = new(k.domain)
		}
		shown.add(row, now)

		k.nodes[w.GetNode()], k.nodes[row.GetNode()] = true, true
		if w.NodeName != nil {
			k.nodes[names.Stem(w.GetNodeName())] = true
		}
		if w.Port != nil {
			k.withPort[row.GetNode()] = true
		}
	}
	k.due = shown.publish(k.served)
}

// rowOf says what a window covers today. One whose node is not known, as just after a
// start, covers what it did when it was written.
func rowOf(s *mib.Snapshot, w *window) *yang.TopologyMaintenance {
	row := &yang.TopologyMaintenance{
		Node: w.Node, NodeName: w.NodeName, Port: w.Port,
		Subject: w.Subject, Since: w.Since, Until: w.Until, User: w.User, Reason: w.Reason,
	}

	if n := nodeOf(fabric.Known(s), w); n != nil {
		row.Node, row.NodeName = n.Id, cmp.Or(n.Name, w.NodeName)
		if w.Port != nil {
			row.Port = new(n.Port(w.GetPort()).Port)
		}
	}

	row.Id = new(fabric.MaintenanceID(row.GetNode(), row.GetPort()))
	return row
}

// nodeOf returns a window's node, or nil. Once that is gone or silent, one that has
// taken its name or its ID is its replacement.
func nodeOf(f *fabric.Fabric, w *window) *fabric.Node {
	own := f.Node(w.GetNode())
	if own != nil && !own.GetStale() {
		return own
	}

	for _, n := range f.Directory().Matches(w.GetNodeName()) {
		if !n.GetStale() && names.Same(n.GetName(), w.GetNodeName()) {
			return n
		}
	}
	if own == nil {
		for _, n := range f.Nodes {
			if n.OtherIds != nil && slices.Contains(fabric.SplitTexts(*n.OtherIds), w.GetNode()) {
				return n
			}
		}
	}
	return own
}
