package answer

import (
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// uncounted returns the InfiniBand subnets in s, which has /topology/network, that the server
// reads without their error counters. No finding of errors can arise there.
func (src source) uncounted(s *mib.Snapshot) (subnets []api.Uncounted, _ error) {
	swept := slices.DeleteFunc(slices.Collect(mib.All[*yang.TopologyNetwork](s)), func(row *yang.TopologyNetwork) bool {
		return row.Medium != yang.LinkMediumInfiniband
	})
	if len(swept) == 0 {
		return nil, nil
	}

	targets, err := src.readOwn(tablesOf(&yang.TopologyTarget{}))
	if err != nil {
		return nil, err
	}

	for _, network := range swept {
		target := mib.Get(targets, &yang.TopologyTarget{Address: network.Name})
		if target.GetName() == "" {
			continue
		}

		tree, err := src.read(target.GetName(), tablesOf(&yang.TopologySweep{}))
		if err != nil {
			return nil, err
		}
		if sweep := mib.Get(tree, &yang.TopologySweep{}); sweep != nil && !sweep.GetCounted() {
			subnets = append(subnets, api.Uncounted{Network: network.GetName(), Reason: whyUncounted(sweep)})
		}
	}
	return subnets, nil
}

func whyUncounted(sweep *yang.TopologySweep) string {
	if sweep.CountersProblem == nil {
		return "its errors-command has not answered yet, or it has none"
	}
	return sweep.GetCountersProblem()
}
