// Package placement finds the tightest set of nodes that has some compute free.
// It advises, and reserves nothing.
package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// MaxWanted bounds a request, and with it the search's time and memory.
const MaxWanted = 100_000

// The ways in which a request fails.
var (
	ErrAmount = fmt.Errorf("ask for 1 to %d GPUs, accelerators or CPUs, or else nodes", MaxWanted)
	ErrModel  = errors.New("a model chooses among GPUs or accelerators; ask for some")
	ErrNoRoom = errors.New("cannot place")
)

// An Amount is a number of whole devices, or logical CPUs, for each class. The
// first class that is wanted leads: each node gives its share of the others. Nodes
// are whole, and are wanted only by themselves.
type Amount [4]int

// The classes of an Amount.
const (
	GPUs = iota
	Accelerators
	CPUs
	Nodes
)

var nouns = [...]string{GPUs: "GPU", Accelerators: "accelerator", CPUs: "CPU", Nodes: "node"}

func (a Amount) lead() int { return slices.IndexFunc(a[:], func(n int) bool { return n > 0 }) }

func (a Amount) String() string {
	var parts []string
	for class, n := range a {
		if n == 1 {
			parts = append(parts, "1 "+nouns[class])
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, nouns[class]))
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "nothing")
}

// A Request is what to place.
type Request struct {
	Amount
	// Network is the one whose groups count, as Fabric.On means it.
	Network string
	// Model must be part of the model of the leading class's devices, in any letter case.
	Model string
	// MixModels lets those devices be of several models.
	MixModels bool
	// Domain, if set, is the only one searched.
	Domain string
	// Among, unless it is nil, has the IDs of the only nodes that may be taken. Excluded
	// has those of nodes that may not.
	Among, Excluded map[string]bool
	// WholeNodes takes only nodes that are wholly idle and not Occupied, and all of each.
	WholeNodes bool
	// Listed has what schedulers say of their nodes, by ID. Its amounts count where no agent tells.
	Listed map[string]Listing

	// fabric is the part for the Network, and nodes are those of it that are on the map.
	fabric *fabric.Fabric
	nodes  []*fabric.Node
	choice choice
	apart  map[string]string
	// usualCables is that of a host whose load is not known, if such hosts may be taken.
	usualCables int
}

// Check reports whether the request makes sense.
func (r Request) Check() error {
	switch {
	case slices.Min(r.Amount[:]) < 0 || slices.Max(r.Amount[:]) > MaxWanted || r.lead() < 0, r.Amount[Nodes] > 0 && r.lead() != Nodes:
		return ErrAmount
	case r.Model != "" && r.lead() >= CPUs:
		return ErrModel
	}
	return nil
}

// A Share is one node's part of a placement.
type Share struct {
	Node *fabric.Node
	Take Amount
	// Models are those of the leading class's devices, as far as they are known.
	Models []string
	// NVLinkDomain is the node's, if it has one and GPUs lead.
	NVLinkDomain string
	// Estimated is true where the node lists no devices, so that its whole free
	// ones were judged by its remaining capacity.
	Estimated bool
	Basis     Basis
	// Findings are the kinds of those that harm work on the node.
	Findings []string

	free int // Of the leading class.
}

// A Placement meets a request.
type Placement struct {
	Shares []*Share
	// Within is the smallest group that holds them all, or nil if none does.
	Within *fabric.Group
	// Blocks counts the groups of level 1, and nodes in no group, that they lie in.
	Blocks  int
	Avoided Avoided

	score score
}

// Avoided counts the nodes that have something to give and were not taken, by what
// is wrong with them. The Troubled could have been, as a last resort.
type Avoided struct {
	InMaintenance, CutOff, Troubled int
}

// Tables returns the tables that Place reads.
func Tables() []*yang.Table {
	return append(fabric.KnownTables(),
		yang.TableFor[*yang.TopologyInventory](), yang.TableFor[*yang.TopologyMaintenance](), yang.TableFor[*yang.TopologyCutOff](),
		yang.TableFor[*yang.TopologyFinding](), yang.TableFor[*yang.TopologyEffect](),
	)
}

// Place meets a checked request with devices of one model and, in this order: the fewest nodes in fault or
// with a finding, the lowest common group, the fewest blocks and NVLink domains, and the fewest nodes.
// Of equals it prefers the one that leaves the least unused. Its error matches
// ErrNoRoom, and says what is short. known is the snapshot's fabric.Known.
func Place(s *mib.Snapshot, known *fabric.Fabric, r Request) (Placement, error) {
	r.fabric = known.On(r.Network)
	r.nodes, r.apart = r.fabric.OnMap(), apartFrom(r.fabric, r.Network)
	r.WholeNodes = r.WholeNodes || r.lead() == Nodes

	var (
		all   = readStock(s, r.fabric)
		best  Placement
		split error
	)
	for _, r.choice = range r.choices(all) {
		placement, err := r.place(s, all)
		split = cmp.Or(split, err)
		if placement.Shares != nil && (best.Shares == nil || placement.isBetter(best)) {
			best = placement
		}
	}

	switch {
	case best.Shares != nil:
		return best, nil
	case r.mayGoByCables() && r.untold() != "":
		r.usualCables = medianCables(r.untoldHosts())
		return Place(s, known, r)
	case split != nil:
		return Placement{}, split
	}
	return Placement{}, r.shortage(s, all)
}

// place searches within the request's choice of models. If that has too little, the placement has no shares.
func (r Request) place(s *mib.Snapshot, all stock) (Placement, error) {
	offers, avoided := r.offers(s, all)

	placement, found := search(r.fabric, offers, r.Amount[r.lead()])
	if !found {
		return Placement{}, nil
	}
	placement, err := r.rejoin(offers, placement)
	if err != nil {
		return Placement{}, err
	}

	r.divide(placement.Shares)
	for _, share := range placement.Shares {
		share.Models = r.modelsIn(all[share.Node.Index])
		if r.WholeNodes {
			share.Take[r.lead()] = r.idle(share.Node, all[share.Node.Index], r.lead())
		}
	}
	placement.Avoided = avoided
	placement.Avoided.Troubled -= placement.score.faults
	return placement, nil
}

// offers returns what each usable node could give, and counts those that trouble bears on.
func (r Request) offers(s *mib.Snapshot, all stock) (offers []*Share, avoided Avoided) {
	troubles, resting := readTroubles(s), r.resting(s, all)
	offers = make([]*Share, 0, len(r.nodes))
	for _, n := range r.nodes {
		offer := r.offer(n, all[n.Index])
		offer.free -= resting[n.GetId()]
		if offer.free <= 0 {
			continue
		}

		offer.Findings = troubles[n.GetId()]
		switch r.exclusion(s, n) {
		case inMaintenance:
			avoided.InMaintenance++
		case cutOff:
			avoided.CutOff++
		case "":
			offers = append(offers, new(offer))
			if offer.IsTroubled() {
				avoided.Troubled++
			}
		}
	}
	return offers, avoided
}

// resting returns, for each node that stands for others, what it counts of those in maintenance.
func (r Request) resting(s *mib.Snapshot, all stock) map[string]int {
	resting := map[string]int{}
	for row := range mib.All[*yang.TopologyMaintenance](s) {
		n := r.fabric.Node(row.GetNode())
		if n != nil && n.MemberOf != nil && row.Port == nil && !n.GetStale() && n.State != yang.ComputeStateReserved {
			resting[n.GetMemberOf()] += r.offer(n, all[n.Index]).free
		}
	}
	return resting
}

// The exclusions that a placement counts.
const (
	inMaintenance = "on nodes in maintenance"
	cutOff        = "on nodes that are cut off"
)

// exclusion says why a node cannot be used, or nothing.
func (r Request) exclusion(s *mib.Snapshot, n *fabric.Node) string {
	switch {
	case n.IsSwitch():
		return "on switches"
	case r.Domain != "" && !strings.EqualFold(n.GetDomain(), r.Domain):
		return "in other domains"
	case r.Excluded[n.GetId()], r.Among != nil && !r.Among[n.GetId()]:
		return "on nodes that the request rules out"
	case n.GetStale():
		return "on stale nodes"
	case n.MemberOf != nil:
		return "counted in the nodes that stand for them"
	case n.State == 0 && r.untoldExclusion(n) != "":
		return r.untoldExclusion(n)
	case n.State != 0 && !compute.Offers(n.TopologyNode):
		return "on nodes that offer nothing"
	case fabric.InMaintenance(s, n.GetId(), "") != nil:
		return inMaintenance
	case s.Len(yang.TableFor[*yang.TopologyCutOff]()) > 0 && mib.Get(s, &yang.TopologyCutOff{Node: n.Id}) != nil:
		return cutOff
	case r.apart[n.GetId()] != "":
		return r.apart[n.GetId()]
	case r.WholeNodes && !r.isWhole(n):
		return "on nodes that are not wholly idle"
	}
	return ""
}

// isWhole reports whether a job could have a node to itself. CPUs are never all at rest,
// so they count only where nothing else is asked for.
func (r Request) isWhole(n *fabric.Node) bool {
	switch {
	case r.Listed[n.GetId()].Occupied, n.State == yang.ComputeStateFault, compute.IdleGPUs(n.TopologyNode) < n.GetGraphicsMax()/compute.Unit:
		return false
	case n.State == 0:
		return true
	case r.lead() == CPUs, r.lead() == Nodes && n.GetGraphicsMax()+n.GetDedicatedMax() == 0:
		return compute.IsUnused(n.GetGeneralRemaining(), n.GetGeneralMax())
	}
	return compute.IsUnused(n.GetDedicatedRemaining(), n.GetDedicatedMax())
}

// offer returns how much of the leading class a node could give, with its share of the others.
func (r Request) offer(n *fabric.Node, rows []*yang.TopologyInventory) Share {
	lead := r.lead()
	share := Share{Node: n, Basis: r.basis(n), free: r.idle(n, rows, lead)}
	if lead == GPUs {
		share.NVLinkDomain = n.GetNvlinkDomain()
	}
	for class, wanted := range r.Amount {
		if wanted > 0 {
			share.free = min(share.free, r.idle(n, rows, class)*r.Amount[lead]/wanted)
			share.Estimated = share.Estimated || class < CPUs && n.State != 0 && !lists(rows, class)
		}
	}
	return share
}

// modelsIn returns the known models of the leading class that a node could give.
func (r Request) modelsIn(rows []*yang.TopologyInventory) (models []string) {
	for _, row := range rows {
		if row.Class == classes[r.lead()] && row.GetIdle() > 0 && row.GetModel() != "" && r.choice.takes(row.GetModel()) {
			models = append(models, row.GetModel())
		}
	}
	return models
}

func lists(rows []*yang.TopologyInventory, class int) bool {
	return slices.ContainsFunc(rows, func(row *yang.TopologyInventory) bool { return row.Class == classes[class] })
}

// idle returns how many whole units of a class a node has for the request.
func (r Request) idle(n *fabric.Node, rows []*yang.TopologyInventory, class int) int {
	switch {
	case n.State == 0:
		return r.idleUntold(n, class)
	case class == Nodes && (n.IsSwitch() || r.Listed[n.GetId()].Drained):
		return 0
	case class == Nodes:
		return 1
	}

	takes := func(model string) bool { return class != r.lead() || r.choice.takes(model) }
	remaining := [...]uint32{GPUs: n.GetGraphicsRemaining(), Accelerators: n.GetDedicatedRemaining(), CPUs: n.GetGeneralRemaining()}[class]

	var idle uint32
	for _, row := range rows {
		if row.Class == classes[class] && takes(row.GetModel()) {
			idle += row.GetIdle()
		}
	}
	if !lists(rows, class) && takes("") {
		idle = remaining / compute.Unit
	}

	switch {
	case n.State == yang.ComputeStateFault && remaining == 0:
		return 0 // So a node in fault says that it offers nothing, however idle its devices.
	case class == GPUs:
		return int(min(idle, compute.IdleGPUs(n.TopologyNode)))
	}
	return int(idle)
}

// divide sets what is taken from each share, the largest first.
func (r Request) divide(shares []*Share) {
	slices.SortStableFunc(shares, func(a, b *Share) int { return b.free - a.free })
	all, left := r.Amount[r.lead()], r.Amount
	for i := range shares {
		taken := min(shares[i].free, left[r.lead()])
		for class, wanted := range r.Amount {
			shares[i].Take[class] = min(left[class], (taken*wanted+all-1)/all)
			left[class] -= shares[i].Take[class]
		}
	}
	slices.SortFunc(shares, func(a, b *Share) int { return fabric.Compare(a.Node, b.Node) })
}
