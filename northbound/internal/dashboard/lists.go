package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// attention lists what an operator should look at, the gravest first. Each kind
// has its own limit, so that a flood of one hides no other.
func (r reader) attention() *section {
	const eachKind = 6
	all := &section{Title: "Needs attention", Empty: "Nothing: no faults, and every target answers."}
	for _, list := range []func(*section){r.addFailedTargets, r.addStalledPools, r.addLoss, r.addFaults, r.addLost, r.addGaps, r.addStale, r.addQuarantined, r.addBusyNICs} {
		kind := &section{limit: eachKind}
		list(kind)
		all.Rows, all.more = append(all.Rows, kind.Rows...), all.more+kind.more
	}
	all.Note = when(all.more > 0, "Search for “fault”, “stale” or “gap” to list those nodes.")
	return all
}

func (r reader) addFailedTargets(s *section) {
	for t := range mib.All[*yang.TopologyTarget](r.snapshot) {
		if t.State == yang.TargetStateFailed {
			s.add(cell{Text: "silent", Class: bad}, r.nodeCell(t.GetNode(), cmp.Or(t.GetName(), t.GetAddress())).above(t.GetReason()))
		}
	}
}

func (r reader) addStalledPools(s *section) {
	for _, gap := range poolgap.In(r.snapshot) {
		if gap.Stalled() {
			s.add(cell{Text: "pool", Class: bad}, cell{Text: gap.Summary(), Href: query{tab: "pool"}.address(), Below: gap.Reason})
		}
	}
}

func (r reader) addLoss(s *section) {
	if loss := mib.Get(r.snapshot, &yang.ClusterLocal{}).GetLoss(); loss != "" {
		s.add(cell{Text: "etcd", Class: doubtful}, plain("data was lost").above(loss))
	}
}

func (r reader) addFaults(s *section) {
	for _, n := range r.scene.Nodes {
		if n.State == yang.ComputeStateFault {
			s.add(cell{Text: "fault", Class: bad}, r.nodeCell(n.GetId(), "").above(n.GetReason()))
		}
	}
}

func (r reader) addLost(s *section) {
	for _, c := range r.lost {
		s.add(cell{Text: "cable lost", Class: bad}, r.subjectCell(c))
	}
}

func (r reader) addGaps(s *section) {
	for _, n := range r.scene.Nodes {
		if leaves := r.scene.Gaps(n); leaves != nil {
			s.add(cell{Text: "gap", Class: doubtful}, r.nodeCell(n.GetId(), "").above("no cable to "+labels(leaves)))
		}
	}
}

func (r reader) addStale(s *section) {
	for _, n := range r.scene.Nodes {
		if n.GetStale() {
			s.add(cell{Text: "stale", Class: doubtful}, r.nodeCell(n.GetId(), ""))
		}
	}
}

func (r reader) addQuarantined(s *section) {
	for e := range mib.All[*yang.PoolEntity](r.snapshot) {
		if e.State == yang.EntityStateQuarantined || e.GetFault() != "" {
			s.add(cell{Text: "pool", Class: doubtful},
				cell{Text: entityName(e), Href: query{tab: "pool"}.address(), Below: join(e.State.String(), e.GetFault(), e.GetReason())})
		}
	}
}

func (r reader) addBusyNICs(s *section) {
	for _, tree := range r.qpTrees() {
		for nic := range mib.All[*yang.QpCacheNic](tree) {
			if nic.GetAboveThreshold() && !nic.GetStale() {
				s.add(cell{Text: "QP cache", Class: doubtful},
					r.nodeCell(nic.GetNode(), nic.GetNodeName()).above(join(nic.GetName()+" is above its threshold", nic.Source.String())))
			}
		}
	}
}

// qpTrees returns the trees that hold /qp-cache, which a controller does not merge.
func (r reader) qpTrees() []*mib.Snapshot {
	if !r.controller {
		return []*mib.Snapshot{r.snapshot}
	}
	var trees []*mib.Snapshot
	for _, domain := range r.store.Targets() {
		trees = append(trees, r.store.Snapshot(domain))
	}
	return trees
}

// totals is a row that uses the model's grouping of that name.
type totals interface {
	GetName() string
	GetGraphicsFree() uint64
	GetGraphicsMax() uint64
	GetDedicatedFree() uint64
	GetDedicatedMax() uint64
	GetGeneralFree() uint64
	GetGeneralMax() uint64
}

func loadOf(t totals, class drawing.Class) drawing.Load {
	return class.Choose(func(class drawing.Class) drawing.Load {
		return [...]drawing.Load{
			drawing.GPUs:         {Class: class, Free: t.GetGraphicsFree(), Max: t.GetGraphicsMax()},
			drawing.Accelerators: {Class: class, Free: t.GetDedicatedFree(), Max: t.GetDedicatedMax()},
			drawing.CPUs:         {Class: class, Free: t.GetGeneralFree(), Max: t.GetGeneralMax()},
		}[class]
	})
}

// room lists the leaf groups that have the most free, of the kind that the whole
// fabric is measured by.
func (r reader) room() *section {
	const shown = 6
	class := r.class
	for domain := range mib.All[*yang.TopologyDomain](r.snapshot) {
		if load := loadOf(domain, drawing.Main); r.class == drawing.Main && (class == drawing.Main || load.Class < class) {
			class = load.Class
		}
	}
	groups := slices.DeleteFunc(slices.Clone(r.scene.Groups), func(g *fabric.Group) bool {
		return g.GetLevel() != fabric.Leaf || len(g.Nodes) == 0 || loadOf(g, class).Free == 0
	})
	slices.SortStableFunc(groups, func(a, b *fabric.Group) int { return cmp.Compare(loadOf(b, class).Free, loadOf(a, class).Free) })
	s := &section{Title: "Most room, by leaf group", limit: shown}
	for _, group := range groups[:min(shown, len(groups))] {
		load, first := loadOf(group, class), slices.MaxFunc(group.Nodes, func(a, b *fabric.Node) int { return a.Tier - b.Tier })
		s.add(cell{Text: group.GetName(), Href: r.nodeCell(first.GetId(), "").Href}, cell{Text: load.String() + " free", Meter: &meter{load.Free, load.Max}})
	}
	return s.unlessEmpty()
}

func labels(nodes []*fabric.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Label()
	}
	return strings.Join(names, ", ")
}

// matches lists the nodes that every word of the search fits, an exact name first.
func (r reader) matches() *section {
	words := strings.Fields(strings.ToLower(r.search))
	for i, word := range words {
		if mac, ok := lldpid.MAC(word); ok {
			words[i] = mac
		}
	}
	var exact, others []*fabric.Node
	for _, n := range r.scene.Nodes {
		about := strings.ToLower(join(n.GetName(), n.GetId(), n.GetDomain(), n.GetManagementAddress(), n.GetReason(),
			drawing.TierName(n.Tier), when(n.State != 0, n.State.String()),
			when(n.GetStale(), "stale"), when(n.GetSimulated(), "simulated"), when(r.scene.Gaps(n) != nil, "gap")))
		if strings.EqualFold(n.Label(), r.search) {
			exact = append(exact, n)
		} else if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(about, word) }) {
			others = append(others, n)
		}
	}
	found := slices.Concat(exact, others)
	s := &section{
		Title: drawing.Counted(len(found), "node"), Empty: "Try a name, a MAC, an address, a domain, or a word such as fault, stale or spine.",
		limit: longList, more: max(0, len(found)-longList),
	}
	for _, n := range found[:len(found)-s.more] {
		load := drawing.LoadOf(n.TopologyNode, r.class)
		s.add(r.nodeCell(n.GetId(), "").above(join(n.GetDomain(), drawing.TierName(n.Tier), when(load.Max > 0, load.String()))), cell{Chips: badges(n)})
	}
	return s
}
