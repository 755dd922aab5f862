package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

func init() { register("", topologyCommand) }

func topologyCommand() *cobra.Command { return viewCommand(&api.Topology{}, tabulateTopology) }

func tabulateTopology(p *page, t *api.TopologyAnswer) {
	labels := t.Labels()

	p.row(slices.Concat([]any{"NODE", "ID", "DOMAIN"}, capacityHeadings, []any{"NOTES"})...)
	for _, n := range t.Nodes {
		p.row(slices.Concat([]any{n.Name, n.ID, n.Domain}, capacityCells(n.Compute), []any{nodeNotes(n, labels)})...)
	}

	p.section(len(t.Links), "NODE", "PORT", "NODE", "PORT", "SEEN BY", "NOTES")
	for _, l := range t.Links {
		a, b := labels[l.A.Node], labels[l.B.Node]
		witness := cmp.Or(map[string]string{"a": a, "b": b}[l.SeenBy], l.SeenBy)
		p.row(a, l.A.Port, b, l.B.Port, witness, linkNotes(l))
	}

	tabulateLosses(p, t)
	tabulateSegments(p, t.Segments, labels)
	tabulateNetworks(p, t.Networks)
	tabulateTotals(p, t)
	explainUndiscovered(p, t.Undiscovered)
}

func nodeNotes(n api.Node, labels map[string]string) string {
	return joinNotes(
		noteIf(n.Stale, fmt.Sprintf("stale for %s", max(0, time.Since(n.StaleSince).Round(time.Second)))),
		noteIf(n.Source == "neighbor", "heard by a neighbour"),
		noteIf(n.MemberOf != "", "counted in "+cmp.Or(labels[n.MemberOf], n.MemberOf)),
		noteIf(n.Simulated, "simulated"),
		n.Reason,
	)
}

func linkNotes(l api.Link) string {
	doubt := map[string]string{"shared": "shares a port", "guessed": "ports guessed", "disputed": "disputed"}[l.Confidence]
	return joinNotes(noteIf(l.CrossDomain, "cross-domain"), noteIf(l.Stale, "stale"), doubt)
}

func tabulateLosses(p *page, t *api.TopologyAnswer) {
	p.section(len(t.LostNodes), "LOST NODE", "ID", "DOMAIN", "SINCE")
	for _, n := range t.LostNodes {
		p.row(n.Name, n.ID, n.Domain, n.Since.Format(time.RFC3339))
	}

	p.section(len(t.LostLinks), "LOST CABLE", "PORT", "NODE", "PORT", "SINCE", "NOTES")
	for _, l := range t.LostLinks {
		p.row(cmp.Or(l.AName, l.A.Node), l.A.Port, cmp.Or(l.BName, l.B.Node), l.B.Port, l.Since.Format(time.RFC3339), noteIf(l.NoCarrier, "no carrier"))
	}
}

func tabulateSegments(p *page, segments []api.Segment, labels map[string]string) {
	shared := slices.DeleteFunc(slices.Clone(segments), func(s api.Segment) bool { return len(s.Nodes) < 2 })

	p.section(len(shared), "SEGMENT", "NODES THAT REACH EACH OTHER THROUGH IT")
	for _, segment := range shared {
		var names []string
		for _, id := range segment.Nodes {
			names = append(names, labels[id])
		}
		slices.SortFunc(names, text.CompareNatural)
		p.row(segment.ID, strings.Join(names, " "))
	}
}

func tabulateNetworks(p *page, networks []api.Network) {
	if len(networks) < 2 {
		return
	}

	p.section(len(networks), "NETWORK", "MEDIUM", "HOSTS", "NOTES")
	for _, n := range networks {
		p.row(n.Name, n.Medium, n.Hosts, joinNotes(noteIf(n.Compute, "compute network"), noteIf(n.Stated, "named in the settings")))
	}
}

func untoldHosts(nodes []api.Node) (count int) {
	for _, n := range nodes {
		if n.Source == "sweep" && n.Role == "host" && n.Name != "" {
			count++
		}
	}
	return count
}

// tabulateTotals ends the page with the sums, and with what they may lack.
func tabulateTotals(p *page, t *api.TopologyAnswer) {
	free := func(total api.Total) string { return units(total.Free) + " of " + units(total.Max) }
	p.linef("")
	sums := fmt.Sprintf("Free: %s CPUs, %s GPUs, %s accelerators.", free(t.Totals.General), free(t.Totals.Graphics), free(t.Totals.Dedicated))
	untold, isAnyTold := untoldHosts(t.Nodes), slices.ContainsFunc(t.Nodes, func(n api.Node) bool { return n.Compute != nil })
	if !isAnyTold && len(t.Nodes)+len(t.Networks) > 0 {
		sums = "What is free is not known: no node tells of its compute."
	}
	p.linef("%s, %s. %s", text.Counted(len(t.Nodes), "node"), text.Counted(len(t.Links), "link"), sums)
	if untold > 0 && isAnyTold {
		p.linef("Not in those sums: %s that only a sweep shows.", text.Counted(untold, "host"))
	}
	if t.Totals.Graphics.Max > 0 {
		p.linef("Whole and idle: %s.", text.Counted(t.Totals.IdleGPUs, "GPU"))
	}

	if n := t.Totals.UnresolvedLinks; n > 0 {
		p.linef("Not shown: %s whose ends name no known node, or several.", text.Counted(n, "listed link"))
	}
	if n := len(t.SetAside); n > 0 {
		p.linef("Heard, but taken for no cable: %s; -o json says why.", text.Counted(n, "neighbour"))
	}

	var unread []string
	for _, target := range t.Targets {
		switch target.State {
		case "failed":
			p.linef("Target %s has failed: %s", target.Address, strings.TrimPrefix(target.Reason, target.Address+": "))
		case "connecting":
			unread = append(unread, target.Address)
		}
	}
	if len(unread) > 0 {
		p.linef("Not yet read: %s, such as %s.", text.Counted(len(unread), "target"), unread[0])
	}
}

// explainUndiscovered gives a line to each reason for which discovery leaves neighbours out.
func explainUndiscovered(p *page, all []api.Undiscovered) {
	const examples = 3

	for _, kind := range []struct{ reason, explanation string }{
		{reason: "not-allowed", explanation: "whose addresses are outside discovery.allow"},
		{reason: "no-address", explanation: "with no management address"},
		{reason: "over-limit", explanation: "past discovery.max-targets"},
	} {
		var named []string
		for _, n := range all {
			if n.Reason != kind.reason {
				continue
			}
			name := cmp.Or(n.Name, n.ChassisID)
			if len(n.Addresses) > 0 {
				name += " (" + strings.Join(n.Addresses, " ") + ")"
			}
			named = append(named, name)
		}

		if len(named) > 0 {
			p.linef("Not discovered: %s %s: %s%s.", text.Counted(len(named), "neighbour"), kind.explanation,
				strings.Join(named[:min(len(named), examples)], ", "), noteIf(len(named) > examples, " and others, which -o json lists"))
		}
	}
}
