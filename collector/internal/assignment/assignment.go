// Package assignment keeps /topology/scheduler and /topology/assignment: what schedulers'
// adapters have written to the running configuration, each claim with its node, and on a
// controller what its domains tell of theirs.
package assignment

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const defaultValidFor = 30 // Seconds.

type claim = yang.TopologySchedulerClaim

var (
	reports = yang.TableFor[*yang.TopologySchedulerReport]()
	claims  = yang.TableFor[*claim]()
)

// Written returns the tables that adapters write.
func Written() []*yang.Table { return []*yang.Table{reports, claims} }

// Told returns the tables of a domain that Hear reads.
func Told() []*yang.Table {
	return []*yang.Table{yang.TableFor[*yang.TopologyScheduler](), yang.TableFor[*yang.TopologyAssignment]()}
}

// A Book follows claims and nodes in the transaction that draws the map, so that no
// snapshot shows a node without what is held on it. It is for one goroutine.
type Book struct {
	domain string
	own    *mib.Snapshot
	stale  map[string]bool // By the names of the server's own schedulers.
	due    time.Time

	directory names.Index[string]
	byStem    map[string]map[string]bool // The IDs of the own claims, by the stem of their name.
	told      map[string]*mib.Snapshot   // Each domain's tree, by its address.

	counted *mib.Snapshot
	byNode  map[string]map[string]*yang.TopologyAssignment
}

// New returns the book of a domain's collector or, with no domain, of a controller.
func New(domain string) *Book {
	return &Book{
		domain: domain,
		stale:  map[string]bool{},
		byStem: map[string]map[string]bool{},
		told:   map[string]*mib.Snapshot{},
		byNode: map[string]map[string]*yang.TopologyAssignment{},
	}
}

// Due returns when the next report goes stale.
func (b *Book) Due() time.Time { return b.due }

// Follow brings the two tables up to date with the rest of txn, and returns what is now
// held on each node whose rows have changed.
func (b *Book) Follow(txn *mib.Txn, now time.Time) map[string]compute.Held {
	change := mib.Delta{Before: b.own, After: txn.Snapshot()}
	b.own = change.After

	dirty := b.followNodes(change)
	for before, after := range mib.Changes[*claim](change) {
		b.refile(before, after)
		if after == nil {
			txn.Delete(b.assignmentOf(before))
		} else {
			dirty[after.GetId()] = true
		}
	}

	if b.followReports(txn, change, now) {
		for row := range mib.All[*claim](b.own) {
			dirty[row.GetId()] = true
		}
	}
	for id := range dirty {
		if row := mib.Get(b.own, &claim{Id: &id}); row != nil {
			txn.Put(b.assignmentOf(row))
		}
	}
	return b.count(txn.Snapshot())
}

// followNodes returns the IDs of the claims whose names may now mean another node.
func (b *Book) followNodes(change mib.Delta) map[string]bool {
	dirty := map[string]bool{}
	rename := func(id, was, is string) {
		if live := mib.Get(b.own, &yang.TopologyNode{Id: &id}); live != nil {
			b.directory.Put(id, live.GetName(), id)
		} else if lost := mib.Get(b.own, &yang.TopologyLostNode{Id: &id}); lost != nil {
			b.directory.Put(id, lost.GetName(), id)
		} else {
			b.directory.Delete(id)
		}

		for _, name := range []string{was, is} {
			for claimID := range b.byStem[names.Stem(name)] {
				dirty[claimID] = true
			}
		}
	}

	for before, after := range mib.Changes[*yang.TopologyNode](change) {
		if before == nil || after == nil || before.GetName() != after.GetName() || before.GetStale() != after.GetStale() {
			rename(cmp.Or(after, before).GetId(), before.GetName(), after.GetName())
		}
	}
	for before, after := range mib.Changes[*yang.TopologyLostNode](change) {
		rename(cmp.Or(after, before).GetId(), before.GetName(), after.GetName())
	}
	return dirty
}

func (b *Book) refile(before, after *claim) {
	if before != nil {
		stem := names.Stem(before.GetName())
		delete(b.byStem[stem], before.GetId())
		if len(b.byStem[stem]) == 0 {
			delete(b.byStem, stem)
		}
	}

	if after != nil {
		stem := names.Stem(after.GetName())
		if b.byStem[stem] == nil {
			b.byStem[stem] = map[string]bool{}
		}
		b.byStem[stem][after.GetId()] = true
	}
}

// followReports reports whether a scheduler has gone stale, or is current again.
func (b *Book) followReports(txn *mib.Txn, change mib.Delta, now time.Time) (turned bool) {
	for before, after := range mib.Changes[*yang.TopologySchedulerReport](change) {
		if after == nil {
			txn.Delete(b.schedulerOf(before))
			delete(b.stale, before.GetName())
		}
	}

	b.due = derive.Never
	for row := range mib.All[*yang.TopologySchedulerReport](b.own) {
		// The stamp is rounded down to a second.
		ends := time.Unix(int64(row.GetReported())+int64(cmp.Or(row.GetValidFor(), defaultValidFor))+1, 0)
		isStale := !now.Before(ends)
		if !isStale {
			b.due = derive.Earliest(b.due, ends)
		}

		turned = turned || isStale != b.stale[row.GetName()]
		b.stale[row.GetName()] = isStale
		txn.Put(b.schedulerOf(row))
	}
	return turned
}

func (b *Book) schedulerOf(report *yang.TopologySchedulerReport) *yang.TopologyScheduler {
	row := &yang.TopologyScheduler{
		Id: new(text.Digest(b.domain, report.GetName())), Name: report.Name, Domain: yang.Optional(b.domain),
		Withheld: report.Withheld, Problem: report.Problem,
	}
	if b.stale[report.GetName()] {
		row.StaleSince = new(report.GetReported())
	}
	return row
}

func (b *Book) assignmentOf(c *claim) *yang.TopologyAssignment {
	return &yang.TopologyAssignment{
		Id: new(text.Digest(b.domain, c.GetId())), Domain: yang.Optional(b.domain),
		Node: yang.Optional(b.nodeNamed(c.GetName())), Stale: new(b.stale[c.GetScheduler()]),
		Scheduler: c.Scheduler, Name: c.Name, Job: c.Job, Gpus: c.Gpus, Cpus: c.Cpus,
		NodeGpus: c.NodeGpus, NodeCpus: c.NodeCpus, Drained: c.Drained, Reason: c.Reason, Action: c.Action, Trouble: c.Trouble,
	}
}

// nodeNamed returns the ID of the one node that has a name, or "". Of namesakes, such
// as a machine and the one that it replaced, the only one that answers counts.
func (b *Book) nodeNamed(name string) string {
	found := b.directory.Matches(name)
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(id string) bool {
			live := mib.Get(b.own, &yang.TopologyNode{Id: &id})
			return live == nil || live.GetStale()
		})
	}

	if len(found) != 1 {
		return ""
	}
	return found[0]
}

// Hear takes the tree of the domain at an address, or nil for one that is gone. The rows
// of a silent domain stay, as its nodes do, and are stale.
func (b *Book) Hear(txn *mib.Txn, address, domain string, tree *mib.Snapshot) {
	was := b.told[address]
	b.told[address] = tree
	if tree == nil {
		delete(b.told, address)
	}

	change := mib.Delta{Before: was, After: tree}
	idOf := func(told string) *string { return new(text.Digest(address, told)) }
	domain = cmp.Or(domain, address)

	for before, after := range mib.Changes[*yang.TopologyScheduler](change) {
		row := *cmp.Or(after, before)
		row.Id, row.Domain = idOf(row.GetId()), cmp.Or(row.Domain, &domain)
		if after == nil {
			txn.Delete(&row)
		} else {
			txn.Put(&row)
		}
	}

	show := func(row yang.TopologyAssignment) {
		row.Id, row.Domain = idOf(row.GetId()), cmp.Or(row.Domain, &domain)
		row.Stale = new(row.GetStale() || !tree.Contact().Fresh)
		txn.Put(&row)
	}
	for before, after := range mib.Changes[*yang.TopologyAssignment](change) {
		if after == nil {
			txn.Delete(&yang.TopologyAssignment{Id: idOf(before.GetId())})
		} else {
			show(*after)
		}
	}
	if was.Contact().Fresh != tree.Contact().Fresh {
		for row := range mib.All[*yang.TopologyAssignment](tree) {
			show(*row)
		}
	}
}

// count returns what is held on each node whose assignments have changed since its last call.
func (b *Book) count(s *mib.Snapshot) map[string]compute.Held {
	held := map[string]compute.Held{}
	for before, after := range mib.Changes[*yang.TopologyAssignment](mib.Delta{Before: b.counted, After: s}) {
		if node := before.GetNode(); node != "" {
			delete(b.byNode[node], before.GetId())
			held[node] = compute.Held{}
		}
		if node := after.GetNode(); node != "" {
			if b.byNode[node] == nil {
				b.byNode[node] = map[string]*yang.TopologyAssignment{}
			}
			b.byNode[node][after.GetId()], held[node] = after, compute.Held{}
		}
	}
	b.counted = s

	for node := range held {
		held[node] = sum(b.byNode[node])
		if len(b.byNode[node]) == 0 {
			delete(b.byNode, node)
		}
	}
	return held
}

// sum counts once a job that two servers tell of.
func sum(rows map[string]*yang.TopologyAssignment) (held compute.Held) {
	counted := map[[3]string]bool{}
	for _, row := range rows {
		held.Drained = held.Drained || row.GetDrained()
		if job := [3]string{row.GetScheduler(), row.GetName(), row.GetJob()}; !counted[job] {
			counted[job] = true
			held.GPUs += uint64(row.GetGpus())
			held.CPUs += uint64(row.GetCpus())
		}
	}
	return held
}
