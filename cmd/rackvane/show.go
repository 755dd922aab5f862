package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
)

func init() { register("", showCommand) }

func showCommand() *cobra.Command { return viewCommand(&api.Show{}, tabulateNode) }

func tabulateNode(p *page, shown *api.ShowAnswer) {
	tabulateFacts(p, shown)

	p.section(len(shown.Findings), "SEVERITY", "FINDING")
	for _, f := range shown.Findings {
		p.row(cmp.Or(noteIf(f.Muted, "muted"), string(f.Severity)), findingLine(f))
	}

	tabulateDevices(p, shown)
	tabulateAffinity(p, shown.Devices)
	tabulatePorts(p, shown.Ports)

	toOthers := slices.DeleteFunc(slices.Clone(shown.Lent), func(e api.Entity) bool { return slices.Contains(shown.Borrowed, e) })
	if grants := slices.Concat(shown.Borrowed, toOthers); len(grants) > 0 {
		p.linef("")
		tabulateEntities(p, grants)
	}

	for _, sentence := range shown.Unknown {
		p.linef("")
		p.linef("%s.", sentence)
	}
}

func tabulateFacts(p *page, shown *api.ShowAnswer) {
	fact := func(name, value string) {
		if value != "" {
			p.row(name+":", value)
		}
	}

	n := shown.Node
	fact("Name", n.Name)
	fact("ID", strings.Join(append([]string{n.ID}, n.OtherIDs...), ", "))
	fact("Domain", n.Domain)
	fact("Address", n.ManagementAddress)
	fact("System", shown.Description)
	fact("Place", placeInTree(n.Role, shown.Position))
	fact("Counted in", n.MemberOf)

	capacity := capacityCells(n.Compute)
	fact("State", joinNotes(
		fmt.Sprint(capacity[0]), n.Reason, noteIf(shown.Lost, "lost"), noteIf(n.Stale && !shown.Lost, "stale"),
		noteIf(shown.CutOff, "cut off"), noteIf(n.Simulated, "simulated"),
	))
	fact("Last heard", noteIf(!n.StaleSince.IsZero(), n.StaleSince.Format(time.RFC3339)))
	for i, name := range []string{"CPUs free", "GPUs free", "Accelerators free"} {
		fact(name, fmt.Sprint(capacity[1+i]))
	}

	for _, w := range shown.Maintenance {
		fact("Maintenance", joinNotes(noteIf(w.Port != "", "port "+w.Port), "until "+w.Until.Format(time.RFC3339), "by "+w.User, w.Reason))
	}
}

func placeInTree(role string, at api.Position) string {
	switch {
	case at.Management:
		role = "switch of the management network"
	case at.Tier != nil:
		role = drawing.TierName(*at.Tier)
	}
	return joinNotes(role, noteIf(at.Rail != "", "rail "+at.Rail), noteIf(len(at.Groups) > 0, "in "+strings.Join(slices.Compact(slices.Clone(at.Groups)), " < ")))
}

func tabulateDevices(p *page, shown *api.ShowAnswer) {
	p.section(len(shown.Devices), "DEVICE", "MODEL", "STATE", "FREE", "MEMORY", "PROCESSES", "NOTES")
	for _, d := range shown.Devices {
		free := noteIf(d.Compute.Max > 0, units(d.Compute.Remaining)+"/"+units(d.Compute.Max))
		p.row(d.Name, d.Model, d.State, free, sizeOf(d.Memory), ifKnown(d.Processes), joinNotes(d.Reason, noteIf(d.Lent, "lent"), d.Note))
		for _, s := range d.Slices {
			p.row("  "+s.UUID, s.Profile, "", "", sizeOf(s.Memory), ifKnown(s.Processes), noteIf(s.Lent, "lent"))
		}
	}

	if len(shown.Devices) == 0 {
		p.section(len(shown.Stock), "MODEL", "DEVICES", "IDLE")
		for _, stock := range shown.Stock {
			p.row(cmp.Or(stock.Model, stock.Class), stock.Devices, stock.Idle)
		}
	}
}

func sizeOf(memory uint64) string { return noteIf(memory > 0, humanize.IBytes(memory)) }

func ifKnown(n *uint32) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(*n)
}

func tabulateAffinity(p *page, devices []api.Device) {
	devices = slices.DeleteFunc(slices.Clone(devices), func(d api.Device) bool { return d.UUID == "" && d.Affinity == nil })

	p.section(len(devices), "DEVICE", "UUID", "NUMA", "NEAREST NIC", "THROUGH", "RAIL", "LEAF AND PORT")
	for _, d := range devices {
		at, leaf := cmp.Or(d.Affinity, &api.Affinity{}), ""
		if at.Leaf != nil {
			leaf = describePeer(*at.Leaf)
		}
		p.row(d.Name, d.UUID, ifKnown(at.NUMANode), joinNotes(at.NIC, at.RDMADevice), at.Path, at.Rail, leaf)
	}
}

func tabulatePorts(p *page, ports []api.Port) {
	p.section(len(ports), "PORT", "STATE", "MBIT/S", "MTU", "IN", "OUT", "ERRORS", "DISCARDS", "CARRIER CHANGES", "PEER")
	for _, port := range ports {
		var peers []string
		for _, peer := range port.Peers {
			peers = append(peers, describePeer(peer))
		}

		p.row(
			port.Name, port.State, unlessZero(port.Speed), unlessZero(port.MTU),
			sumOf(port.Rates, "in-traffic"), sumOf(port.Rates, "out-traffic"),
			sumOf(port.Counters, "in-errors", "out-errors", "symbol-errors"), sumOf(port.Counters, "in-discards", "out-discards"),
			sumOf(port.Counters, "carrier-changes"), strings.Join(peers, ", "),
		)
	}
}

func describePeer(peer api.Peer) string {
	notes := joinNotes(
		noteIf(peer.State == "lost", "lost since "+peer.LostSince.Format(time.RFC3339)),
		noteIf(peer.State == "stale", "stale"),
		noteIf(peer.Management, "management"),
	)
	return fabric.Subject(peer.Name, peer.Port) + noteIf(notes != "", " ("+notes+")")
}

// sumOf leaves the cell empty if the device counts none of them.
func sumOf(figures map[string]uint64, names ...string) string {
	var (
		sum     uint64
		isKnown bool
	)
	for _, name := range names {
		figure, isCounted := figures[name]
		sum, isKnown = sum+figure, isKnown || isCounted
	}
	return noteIf(isKnown, fmt.Sprint(sum))
}
