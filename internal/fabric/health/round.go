package health

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An area is what one run of the inspection's rules judges: a group of hosts and leaves,
// a switch, a subject of the plan, or with none of those the plan as a whole.
type area struct {
	group, node string
	planned     cabling.Subject
}

func compareAreas(a, b area) int {
	return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.node, b.node), cmp.Compare(a.planned, b.planned))
}

// Rounds are a server's inspections, one after another. Each goes only where the cables of
// hosts or the uplinks have changed since the last. A change of the switches' shape or of an
// InfiniBand cable takes it through the whole fabric. It is for one goroutine.
type Rounds struct {
	server Server
	rules  map[scope][]boundRule
	tree   func(address string) *mib.Snapshot
	plan   *cabling.Tracker // Nil if there is none.
	own    *mib.Snapshot
	roll   roll

	// atlas is nil while the next inspection must be of the whole fabric.
	atlas *fabric.Atlas
	norms *norms
	// planFailed is true while the plan does not fit the fabric. Only a pass finds the first reason.
	planFailed bool
	// found has the areas that have findings, or might with other targets. It is nil before the first inspection.
	found map[area][]*Finding

	changed set[string] // The IDs of nodes.
	due     set[area]
}

// NewRounds returns those of a server that has no tables yet. tree gives a target's by its address.
func NewRounds(server Server, tree func(address string) *mib.Snapshot) *Rounds {
	return &Rounds{server: server, rules: rulesOf(server.role()), tree: tree, roll: roll{addresses: map[string][]string{}}}
}

// InspectedTables returns those of the server's own tree that Rounds follow.
func InspectedTables() []*yang.Table {
	return append(fabric.BuiltTables(), yang.TableFor[*yang.TopologyTarget](), yang.TableFor[*yang.TopologyBuiltTarget]())
}

// SetPlan puts a cabling plan in force, or with nil none.
func (r *Rounds) SetPlan(plan *Plan) {
	switch {
	case plan != nil:
		r.plan, r.atlas = cabling.NewTracker(plan.Cables, plan.PlannedNodes), nil
	case r.plan != nil:
		r.plan, r.atlas = nil, nil
	}
}

// Due reports whether an inspection could find anything else than the last did.
func (r *Rounds) Due() bool { return r.atlas == nil || len(r.changed)+len(r.due) > 0 }

// hasRules is false for a controller without a plan: its domains hold each node against its peers.
func (r *Rounds) hasRules() bool { return r.server.Controller == "" || r.plan != nil }

// Follow takes the next change of the server's own tree.
func (r *Rounds) Follow(d mib.Delta) {
	r.own = d.After
	retargeted, isAlike := r.roll.follow(d)
	if r.atlas == nil || !r.hasRules() {
		return
	}

	r.atlas.Follow(d)
	if r.plan != nil && !r.planFailed {
		r.plan.Follow(d)
	}
	if !isAlike {
		for at := range r.found {
			r.due.add(at)
		}
	}

	isLocal := !regroups(d) && r.followNodes(d, retargeted) && r.followCables(d)
	if !isLocal || r.plan != nil && !isAlike || r.planFailed && r.Due() {
		r.atlas = nil
	}
}

// regroups reports whether groups or networks have changed in more than their sums.
func regroups(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.TopologyGroup](d) {
		if before.GetName() != after.GetName() || before.GetParent() != after.GetParent() || before.GetNetwork() != after.GetNetwork() {
			return true
		}
	}
	for before, after := range mib.Changes[*yang.TopologyNetwork](d) {
		if before == nil || after == nil {
			return true
		}
	}
	return false
}

func tierIn(s *mib.Snapshot, id string) int {
	if position := mib.Get(s, &yang.TopologyPosition{Node: &id}); position != nil && position.Tier != nil {
		return int(*position.Tier)
	}
	return fabric.NoTier
}

// followNodes reports false if a switch has changed.
func (r *Rounds) followNodes(d mib.Delta, ids []string) bool {
	for before, after := range mib.Changes[*yang.TopologyBuiltNode](d) {
		ids = append(ids, cmp.Or(after, before).GetId())
	}
	for before, after := range mib.Changes[*yang.TopologyPosition](d) {
		ids = append(ids, cmp.Or(after, before).GetNode())
		r.noteGroup(before.GetGroup())
	}
	for before, after := range mib.Changes[*yang.TopologyFurtherGroup](d) {
		ids = append(ids, cmp.Or(after, before).GetNode())
		r.noteGroup(before.GetGroup())
	}

	for _, id := range ids {
		if max(tierIn(d.Before, id), tierIn(d.After, id)) > fabric.Host {
			return false
		}
		r.note(append(r.atlas.Neighbors(id), id)...)
	}
	return true
}

// followCables reports false for one that bears on other groups than its own: on InfiniBand it
// helps to name its leaf's ports, and between leaves it makes them a pair.
func (r *Rounds) followCables(d mib.Delta) bool {
	var links []*yang.TopologyBuiltLink
	for before, after := range mib.Changes[*yang.TopologyBuiltLink](d) {
		links = append(links, before, after)
	}
	for before, after := range mib.Changes[*yang.TopologyManagementLink](d) {
		links = append(links, mib.Get(d.After, &yang.TopologyBuiltLink{Id: cmp.Or(after, before).Id}))
	}

	for _, link := range links {
		a, b := link.GetANode(), link.GetBNode()
		if link.GetMedium() == yang.LinkMediumInfiniband || tierIn(d.After, a) == fabric.Leaf && tierIn(d.After, b) == fabric.Leaf {
			return false
		}
		r.note(a, b)
	}

	for before, after := range mib.Changes[*yang.TopologySetAside](d) {
		r.note(before.GetNode(), before.GetHeardNode(), after.GetNode(), after.GetHeardNode())
	}
	return true
}

func (r *Rounds) note(ids ...string) {
	for _, id := range ids {
		if id != "" {
			r.changed.add(id)
		}
	}
}

func (r *Rounds) noteGroup(id string) {
	if id != "" {
		r.due.add(area{group: id})
	}
}

// Inspect returns all findings. The first call ends the start: what it finds was there before.
func (r *Rounds) Inspect() (findings []*Finding) {
	in := &Inspection{Server: r.server, roll: &r.roll, tree: r.tree, rules: r.rules, plan: r.plan, first: r.found == nil}
	switch {
	case !r.hasRules():
		r.atlas, r.found = fabric.NewAtlas(nil), map[area][]*Finding{}
	case r.atlas == nil:
		r.inspectAll(in)
	default:
		r.inspectChanges(in)
	}
	r.changed, r.due = set[string]{}, set[area]{}

	for _, at := range slices.SortedFunc(maps.Keys(r.found), compareAreas) {
		findings = append(findings, r.found[at]...)
	}
	return findings
}

func (r *Rounds) inspectAll(in *Inspection) {
	r.atlas, r.norms, r.found, r.due = fabric.NewAtlas(r.own), newNorms(), map[area][]*Finding{}, set[area]{}
	in.norms, in.found = r.norms, r.found

	built := fabric.ReadBuilt(r.own)
	r.planFailed = false
	if r.plan != nil {
		update, err := r.plan.Check(r.own, built)
		in.judgePlan(update)
		if err != nil {
			r.planFailed = true
			in.judge(area{}, ofPlan, err)
		}
	}

	for _, n := range built.Nodes {
		r.count(built, n)
	}
	r.norms.settle(r.due)
	in.judgePeers(built, r.due)
}

func (r *Rounds) inspectChanges(in *Inspection) {
	in.norms, in.found = r.norms, r.found
	if r.plan != nil && !r.planFailed {
		update, err := r.plan.Recheck(r.atlas, slices.Collect(maps.Keys(r.changed)))
		if err != nil {
			r.inspectAll(in)
			return
		}

		in.judgePlan(update)
		r.note(update.Flipped...)
	}

	changed := r.atlas.Excerpt(slices.Collect(maps.Keys(r.changed)))
	for id := range r.changed {
		r.norms.leave(id)
		r.due.add(area{node: id})
		if n := changed.Node(id); n != nil {
			r.count(changed, n)
		}
	}
	r.norms.settle(r.due)

	var ids []string
	for at := range r.due {
		ids = append(ids, r.readFor(at)...)
		delete(r.found, at)
	}
	in.judgePeers(r.atlas.Excerpt(ids), r.due)
}

// count puts a node in its circles, and makes its areas due.
func (r *Rounds) count(f *fabric.Fabric, n *fabric.Node) {
	for _, group := range n.Groups() {
		if group.GetLevel() == fabric.Leaf {
			r.noteGroup(group.GetId())
		}
	}

	if c, climbs := climberOf(n); climbs {
		r.due.add(area{node: n.GetId()})
		for circle, exists := c.closestCircle(), true; exists; circle, exists = circle.widened() {
			r.norms.join(n.GetId(), circle, len(c.up), area{node: n.GetId()})
		}
	}

	for _, network := range networksOf(f) {
		if host := network.Node(n.GetId()); host != nil && hasPeers(host) {
			r.norms.join(n.GetId(), circleOf(host), railCount(host), area{group: host.Group.GetId()})
		}
	}
}

// readFor returns the nodes all of whose cables the rules may read for an area.
func (r *Rounds) readFor(at area) (ids []string) {
	if at.group == "" {
		if models := r.norms.models(at.node); models != nil {
			return append(models, at.node)
		}
		return nil
	}

	ids = r.atlas.Members(at.group)
	hosts := set[string]{}
	for _, id := range ids {
		if tierIn(r.own, id) != fabric.Host {
			continue
		}

		hosts.add(id)
		for _, model := range r.norms.models(id) {
			hosts.add(model)
		}
	}

	leaves := set[string]{}
	for id := range hosts {
		ids = append(ids, id)
		for _, leaf := range r.atlas.Neighbors(id) {
			leaves.add(leaf)
		}
	}
	return append(ids, r.withTheirLikes(leaves)...)
}

// withTheirLikes returns some switches, and all the leaves of their groups.
func (r *Rounds) withTheirLikes(switches set[string]) (ids []string) {
	groups := set[string]{}
	for id := range switches {
		switch tier := tierIn(r.own, id); {
		case tier == fabric.Leaf:
			groups.add(mib.Get(r.own, &yang.TopologyPosition{Node: &id}).GetGroup())
			for _, further := range fabric.FurtherGroupsOf(r.own, id) {
				groups.add(further.GetGroup())
			}
		case tier > fabric.Leaf:
			ids = append(ids, id)
		}
	}

	for group := range groups {
		ids = append(ids, slices.DeleteFunc(r.atlas.Members(group), func(id string) bool { return tierIn(r.own, id) != fabric.Leaf })...)
	}
	return ids
}
