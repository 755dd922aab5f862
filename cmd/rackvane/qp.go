package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

func init() {
	register("", func() *cobra.Command { return group("qp", "The queue-pair caches of RDMA NICs") })
	register("qp", qpShowCommand, qpReplayCommand, qpRecordCommand)
}

func qpShowCommand() *cobra.Command {
	var detail bool
	v := newViewer(&api.QPShow{}, func(p *page, shown *api.QPShowAnswer) { tabulateQPShow(p, shown, detail) }).watchable()
	cmd := v.Cmd
	cmd.Long = "Show each NIC's activity and mode, from an agent, a collector or a controller. With one NIC, or\n" +
		"--detail, also show its services, schedule, peers and busiest QPs. JSON always has everything."
	cmd.Flags().BoolVar(&detail, "detail", false, "show the details of every NIC")

	cmd.RunE = func(*cobra.Command, []string) error {
		var warned []string
		return v.run(func(shown *api.QPShowAnswer) error {
			for _, domain := range shown.Silent {
				if !slices.Contains(warned, domain) {
					cmd.PrintErrf("rackvane: warning: %s is silent; what is shown of it is old\n", text.Clean(domain))
				}
			}
			warned = shown.Silent
			return v.print(shown)
		})
	}
	return cmd
}

func tabulateQPShow(p *page, shown *api.QPShowAnswer, detail bool) {
	switch {
	case len(shown.NICs) > 0:
		tabulateNICs(p, shown.NICs, detail)
	case len(shown.Unread) > 0:
		p.linef("No RDMA NIC is known.")
	default:
		p.linef("No RDMA NICs.")
	}

	if unread := shown.Unread; len(unread) > 0 {
		p.linef("")
		p.linef("NICs may be missing: no answer from %s, such as %s.", text.Counted(len(unread), "target"), unread[0])
	}
}

func tabulateNICs(p *page, nics []api.NIC, detail bool) {
	p.row("NODE", "NIC", "CAPACITY", "QPS", "ACTIVE", "EXCHANGES/S", "SOURCE", "THRESHOLD", "MODE", "DRIVER", "NOTE")
	for _, n := range nics {
		var activity any = ""
		if n.Activity != nil {
			activity = *n.Activity
		}
		notes := joinNotes(
			noteIf(n.Stale != nil && *n.Stale, "stale"),
			noteIf(n.AboveThreshold, "above threshold"),
			noteIf(n.StandingAside, "standing aside"),
			n.Problem,
		)
		p.row(n.NodeName, n.Name, n.Capacity, n.QPs, n.ActiveQPs, activity, n.Source, n.Threshold, n.Mode, n.Driver, notes)
	}

	for _, n := range nics {
		if (detail || len(nics) == 1) && n.Counters != nil {
			tabulateRemedies(p, n)
			tabulateTraffic(p, n)
		}
	}
}

// tabulateRemedies says what swapping and sharing have done on a NIC.
func tabulateRemedies(p *page, n api.NIC) {
	c, swapping := n.Counters, "Swapping"
	if n.Driver == "advice" {
		swapping = "Swapping (advice only: nothing acts on this NIC)"
	}

	p.linef("")
	p.linef("%s %s, mode chosen by the %s", n.NodeName, n.Name, n.ModeChosenBy)
	p.linef("%s: %s, %s against LRU's %d, %s moved", swapping, text.Counted(c.Swaps, "swap"),
		text.Counted(c.Exchanges, "exchange"), c.LRUExchanges, text.Counted(c.Moved, "context"))
	p.linef("Sharing: %s, %s saved; %d of %d told to share, %d placed again", text.Counted(c.Tasks, "task"),
		text.Counted(c.Sharing, "QP"), c.Refused, c.Admitted, c.PlacedAgain)

	if next := n.NextSwap; next != nil {
		p.linef("Next swap: %s is due; bring in %d [%s], put out %d [%s]", next.Service, next.Load, next.LoadNumbers, next.Evict, next.EvictNumbers)
	}
}

func tabulateTraffic(p *page, n api.NIC) {
	p.section(len(n.Services), "SERVICE", "QPS", "ACTIVE", "PACKETS/S", "EXCHANGES/S")
	for _, s := range n.Services {
		p.row(s.Name, s.QPs, s.ActiveQPs, s.Rate, s.Activity)
	}

	p.section(len(n.Sets), "TURN", "SERVICE", "SET", "RESIDENT", "NUMBERS")
	for _, s := range n.Sets {
		p.row(s.Position, s.Service, s.QPs, s.Resident, s.Numbers)
	}

	p.section(len(n.Peers), "PEER", "QPS", "PACKETS/S", "BULK", "SMALL", "SHARING")
	for _, peer := range n.Peers {
		p.row(peer.Address, peer.QPs, peer.Rate, peer.BulkTasks, peer.SmallTasks, peer.Sharing)
	}

	p.section(len(n.Busiest), "QP", "SERVICE", "PEER", "PID", "PACKETS/S")
	for _, qp := range n.Busiest {
		p.row(qp.Number, qp.Service, qp.Peer, unlessZero(qp.PID), qp.Rate)
	}
}
