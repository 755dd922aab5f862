package dashboard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (r reader) nodePanel() (*heading, []*section) {
	n := r.known.Node(r.node)
	closed := query{tab: r.tab, class: r.class}
	if n == nil {
		return &heading{Text: r.node, Close: closed.address()},
			[]*section{{Note: "This node is not in the topology."}, r.changes(r.node, shortList, narrow)}
	}
	if r.sceneOf(r.network).Collapses() {
		closed.open = r.node
	}

	findings, err := r.findingsAt(n)
	wrong := r.addFindings(&section{Title: "Findings", limit: longList}, findings).unlessEmpty()
	if err != nil {
		wrong = notKnown("Findings")
	}

	own := r.ownTree(n)
	return &heading{Text: n.Label(), Close: closed.address(), Badges: r.badges(n)}, []*section{
		wrong,
		r.facts(n),
		r.ports(n, own, findings),
		r.devices(n, own),
		r.grants(n),
		r.qpCache(n),
		r.changes(r.node, shortList, narrow).unlessEmpty(),
		r.elsewhere(n),
	}
}

// ownTree returns what a collector has read from the node itself, or nil.
func (r reader) ownTree(n *fabric.Node) *mib.Snapshot {
	if tree, isRead := fabric.Trees(r.snapshot).Get(n.GetId()); isRead {
		return r.store.Snapshot(tree)
	}
	return nil
}

// maintenance returns the row that covers the whole of a node, or nil.
func (r reader) maintenance(n *fabric.Node) *yang.TopologyMaintenance {
	return fabric.InMaintenance(r.snapshot, n.GetId(), "")
}

func (r reader) badges(n *fabric.Node) (all []cell) {
	if r.maintenance(n) != nil {
		all = append(all, cell{Text: "maintenance", Class: neutral})
	}
	if n.Lost != nil {
		all = append(all, cell{Text: "lost", Class: neutral})
	} else if n.GetStale() {
		all = append(all, cell{Text: "stale", Class: doubtful})
	}
	if n.Computes() && n.Lost == nil {
		class := map[yang.ComputeState]string{yang.ComputeStateServing: good, yang.ComputeStateFault: bad}[n.State]
		all = append(all, cell{Text: n.State.String(), Class: cmp.Or(class, neutral)})
	}
	if n.GetSimulated() {
		all = append(all, cell{Text: "simulated", Class: neutral})
	}
	return all
}

func (r reader) facts(n *fabric.Node) *section {
	s := &section{limit: longList}
	fact := func(name string, value cell) {
		if value.Text != "" || !value.Time.IsZero() {
			s.add(cell{Text: name, Class: "quiet term"}, value)
		}
	}

	fact("Fault", cell{Text: n.GetReason(), Class: "alarm"})
	fact("Last heard", moment(n.GetStaleSince()))
	work := r.maintenance(n)
	fact("Maintenance ends", moment(work.GetUntil()).above(join(work.GetUser(), work.GetReason())))

	for class, name := range []string{drawing.GPUs: "GPUs", drawing.Accelerators: "Accelerators", drawing.CPUs: "CPUs"} {
		if load := drawing.LoadOf(n.TopologyNode, drawing.Class(class)); name != "" && load.Max > 0 && n.Lost == nil {
			word := cmp.Or(when(compute.Offers(n.TopologyNode), "free"), "unused")
			fact(name, cell{
				Text:  fmt.Sprintf("%s of %s %s", drawing.Devices(load.Free), drawing.Devices(load.Max), word),
				Meter: &meter{Value: load.Free, Max: load.Max},
			})
		}
	}

	place := cmp.Or(when(n.Management, "management network"), drawing.TierName(n.Tier))
	fact("Place", plain(join(n.GetDomain(), place, when(n.Rail != "", "rail "+n.Rail))))
	if n.Group != nil {
		fact("Group", plain(n.Group.GetName()))
	}

	fact("Counted in", r.nodeCell(n.GetMemberOf(), ""))
	fact("Chassis ID", plain(n.GetId()))
	fact("Address", plain(n.GetManagementAddress()))
	fact("System", plain(n.GetDescription()))
	fact("Known from", plain(map[yang.NodeSource]string{
		yang.NodeSourceNeighbor: "a neighbour's LLDP alone", yang.NodeSourceGroup: "the node that stands for it",
		yang.NodeSourceSweep: "a sweep of its InfiniBand subnet",
	}[n.Source]))
	return s
}

// ports lists a node's cables, and the ports that it says it has without one.
func (r reader) ports(n *fabric.Node, own *mib.Snapshot, findings []api.Finding) *section {
	var rows [][]cell
	cabled := map[string]bool{}
	for _, link := range n.Links {
		far, farPort := link.B, link.GetBPort()
		if n != link.A {
			far, farPort = link.A, link.GetAPort()
		}
		cabled[link.Port(n)] = true
		rows = append(rows, []cell{plain(link.Port(n)), r.nodeCell(far.GetId(), "").above(linkNotes(link)), {Text: farPort, Class: quiet}, {Chips: linkChips(link, findings)}})
	}

	for port := range mib.All[*yang.ComputePort](own) {
		if cabled[port.GetName()] {
			continue
		}
		state := cell{Text: "down", Class: neutral}
		if port.GetUp() {
			state = cell{Text: "no neighbour", Class: quiet}
		}
		rows = append(rows, []cell{plain(port.GetName()), state, {}, {}})
	}

	slices.SortStableFunc(rows, func(a, b []cell) int { return text.CompareNatural(a[0].Text, b[0].Text) })
	s := &section{Title: "Ports", Empty: "No cable is known.", limit: longList}
	for _, row := range rows {
		s.add(row...)
	}
	return s
}

// linkChips names the findings about a cable. One that went with its node has none of its own.
func linkChips(link *fabric.Link, findings []api.Finding) (chips []cell) {
	for _, f := range findings {
		if f.Link == link.GetId() {
			chips = append(chips, cell{Text: f.Kind, Class: classOf(gradeOf(f))})
		}
	}

	if chips == nil && link.Lost != nil {
		return []cell{{Text: "lost", Class: neutral}}
	}
	return chips
}

func linkNotes(link *fabric.Link) string {
	return join(
		when(link.GetStale(), "stale"), when(link.GetCrossDomain(), "cross-domain"), when(link.Management, "management"),
		when(link.SeenBy == yang.LinkWitnessOperator, "listed, not seen"),
		when(link.SeenBy == yang.LinkWitnessA || link.SeenBy == yang.LinkWitnessB, "seen from one end"),
	)
}

// devices lists each device or, without the node's own tree, each model.
func (r reader) devices(n *fabric.Node, own *mib.Snapshot) *section {
	s := &section{Title: "Devices", limit: longList}
	for _, d := range slices.SortedFunc(mib.All[*yang.ComputeDevice](own), func(a, b *yang.ComputeDevice) int {
		return text.CompareNatural(a.GetName(), b.GetName())
	}) {
		state := cell{Meter: &meter{Value: uint64(d.GetRemaining()), Max: uint64(d.GetMax())}}
		switch {
		case d.Healthy != nil && !*d.Healthy:
			state = cell{Text: "failed", Class: bad}
		case d.Warning != nil:
			state = cell{Text: "degraded", Class: doubtful}
		case d.GetMax() > 0:
			state.Text = join(fmt.Sprintf("%d%% free", 100*d.GetRemaining()/d.GetMax()), when(d.GetLent(), "lent"), when(d.GetProcesses() > 0, "in use"))
		}
		s.add(plain(d.GetName()).above(join(d.GetModel(), when(d.Memory != nil, humanize.IBytes(d.GetMemory())), d.GetReason(), d.GetWarning(), d.GetNote())), state)
	}
	if len(s.Rows) > 0 {
		return s
	}

	for stock := range mib.All[*yang.TopologyInventory](r.snapshot) {
		if stock.GetNode() == n.GetId() {
			s.add(plain(cmp.Or(stock.GetModel(), stock.Class.String())), cell{
				Text:  fmt.Sprintf("%d of %d idle", stock.GetIdle(), stock.GetDevices()),
				Meter: &meter{Value: uint64(stock.GetIdle()), Max: uint64(stock.GetDevices())},
			})
		}
	}
	return s.unlessEmpty()
}

func (r reader) qpCache(n *fabric.Node) *section {
	shown, err := ask(r.edition, api.QPShow{Node: n.GetId()})
	if err != nil {
		return nil // It has no NIC.
	}

	s := &section{Title: "QP cache", limit: longList}
	for _, nic := range shown.NICs {
		activity := "activity not known"
		if nic.Activity != nil {
			activity = drawing.Number(*nic.Activity) + " exchanges/s"
		}
		about := join(
			fmt.Sprintf("%s (%s), threshold %s", activity, nic.Source, drawing.Number(nic.Threshold)),
			fmt.Sprintf("%s for %s", drawing.Counted(nic.QPs, "QP"), drawing.Counted(nic.Capacity, "context")),
			when(nic.Driver == "advice", "swaps are advice"),
			when(nic.Stale != nil && *nic.Stale, "stale"),
			nic.Problem,
		)
		s.add(plain(nic.Name).above(about), cell{Text: nic.Mode, Class: cmp.Or(when(nic.AboveThreshold, doubtful), neutral)})
	}
	return s
}

// elsewhere says where to find what a controller does not read.
func (r reader) elsewhere(n *fabric.Node) *section {
	if !r.controller {
		return nil
	}
	return &section{Note: fmt.Sprintf("Each device, and the ports that have no cable, are on the page of the collector of %s.", n.GetDomain())}
}
