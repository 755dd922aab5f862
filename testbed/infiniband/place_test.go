package infiniband_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
)

// expectPlaced waits for an answer or a refusal that has some text. A node whose load is
// not known has a question mark, and one that is free by its scheduler's word a star.
func (s *site) expectPlaced(q api.Place, want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		placed, err := client.Ask(s.Context(), s.operator, q)
		got := fmt.Sprint(err)
		if failure, isTyped := errors.AsType[*api.Error](err); isTyped {
			got = fmt.Sprintf("%s: %v", failure.Code, err)
		}

		if err == nil {
			got = "["
			for _, n := range placed.Nodes {
				got += n.Name + map[bool]string{true: "?"}[n.LoadUnknown] + map[bool]string{true: "*"}[n.ByScheduler] + " "
			}
			got += "] " + placed.Reason
		}
		if !strings.Contains(got, want) {
			return fmt.Errorf("%+v: got %s, want %s", q, got, want)
		}
		return nil
	})
}

func TestHostsWithNoAgentArePlacedByTheirCablesOrTheirScheduler(t *testing.T) {
	t.Parallel()
	subnet := twoRacks.Build()
	subnet.Adapter("storage mlx5_0", subnet.Find("leaf1-0"))
	subnet.Adapter("MT4129 ConnectX7 Mellanox Technologies", subnet.Find("leaf1-0"))
	s := newSite(t, fromFile("compute", newFile(t, subnet.Full()))).start(collector.New)
	s.expect()

	s.expectPlaced(api.Place{GPUs: 1}, "none is known to be free; not considered: 9 hosts that only a sweep shows")
	s.expectPlaced(api.Place{Nodes: 4, Exclude: "gpu001"}, "[gpu005? gpu006? gpu007? gpu008? ] Whole nodes: 4 nodes in the leaf group leaf2-0")
	s.expectPlaced(api.Place{Nodes: 5}, "it is not known whether these nodes are free")
	s.expectPlaced(api.Place{Nodes: 9}, "only 8 can be had; unusable: 1 on hosts with half the usual cables")
	s.expectPlaced(api.Place{Nodes: 1, Among: "storage"}, "[storage? ]")
	s.expectPlaced(api.Place{Nodes: 1, GPUs: 8}, "or else with")

	report := api.SchedulerReport{Name: "slurm", ValidFor: time.Hour}
	for host := range 7 {
		report.Nodes = append(report.Nodes, api.SchedulerNode{Name: fmt.Sprintf("gpu%03d", host+1), GPUs: 8, CPUs: 64})
	}
	report.Nodes[0].Jobs = []api.Job{{ID: "1", GPUs: 6, CPUs: 4}}
	report.Nodes[1].Drained = true
	s.must(s.operator.Report(s.Context(), report))

	s.expectPlaced(api.Place{GPUs: 24, CPUs: 96}, "[gpu005* gpu006* gpu007* ]")
	s.expectPlaced(api.Place{GPUs: 18}, "[gpu001* gpu003* gpu004* ]")
	s.expectPlaced(api.Place{GPUs: 43}, "1 GPU short, with 42 whole and free; idle but unusable: 8 on drained nodes; not considered: 2 hosts")
	s.expectPlaced(api.Place{GPUs: 1, Model: "H100"}, "42 of other or unknown models")
	s.expectPlaced(api.Place{Nodes: 2}, "[gpu003* gpu004* ]")
	s.expectPlaced(api.Place{Nodes: 6}, "only 5 can be had")

	report.ValidFor = time.Second
	s.must(s.operator.Report(s.Context(), report))
	s.expectPlaced(api.Place{GPUs: 1}, "42 on nodes that only a stale scheduler tells of")
	s.expectPlaced(api.Place{Nodes: 1}, "only 0 can be had")
}
