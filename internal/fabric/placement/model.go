package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A stock holds the inventory by the nodes' Index.
type stock [][]*yang.TopologyInventory

func readStock(s *mib.Snapshot, f *fabric.Fabric) stock {
	all := make(stock, len(f.Nodes))
	for row := range mib.All[*yang.TopologyInventory](s) {
		if n := f.Node(row.GetNode()); n != nil && n.IsOnMap() {
			all[n.Index] = append(all[n.Index], row)
		}
	}
	return all
}

var classes = [len(Amount{})]yang.ComputeClass{
	GPUs: yang.ComputeClassGraphics, Accelerators: yang.ComputeClassDedicated, CPUs: yang.ComputeClassGeneral,
}

// A choice is the models of the leading class that one search may take. The zero
// choice takes all.
type choice struct {
	models map[string]bool // The empty model is that of devices whose model is not known.
}

func only(models ...string) choice {
	c := choice{models: map[string]bool{}}
	for _, model := range models {
		c.models[model] = true
	}
	return c
}

func (c choice) takes(model string) bool { return c.models == nil || c.models[model] }

// choices returns at least one. Devices of no known model may be of any, so unless the
// request names a model, each is also tried together with those.
func (r Request) choices(all stock) []choice {
	if r.lead() >= CPUs || r.MixModels && r.Model == "" {
		return []choice{{}}
	}

	matching := map[string]bool{}
	for _, rows := range all {
		for _, row := range rows {
			if row.Class == classes[r.lead()] && row.GetModel() != "" {
				matching[row.GetModel()] = true
			}
		}
	}
	maps.DeleteFunc(matching, func(model string, _ bool) bool {
		return !strings.Contains(strings.ToLower(model), strings.ToLower(r.Model))
	})

	if r.MixModels || r.Model != "" && len(matching) == 0 {
		return []choice{{models: matching}}
	}

	r.choice = only("")
	hasUnknown := r.Model == "" && slices.ContainsFunc(r.nodes, func(n *fabric.Node) bool { return r.idle(n, all[n.Index], r.lead()) > 0 })

	var choices []choice
	for _, model := range slices.Sorted(maps.Keys(matching)) {
		choices = append(choices, only(model))
		if hasUnknown {
			choices = append(choices, only(model, ""))
		}
	}
	if hasUnknown || choices == nil {
		choices = append(choices, only(""))
	}
	return choices
}

// Models returns the known models of the devices that a placement takes, and whether it takes others too.
func (p Placement) Models() (known []string, unknown bool) {
	for _, share := range p.Shares {
		known = append(known, share.Models...)
		unknown = unknown || len(share.Models) == 0
	}
	slices.Sort(known)
	return slices.Compact(known), unknown
}

// isBetter orders the placements of different choices. One that may mix models comes
// after one that cannot, but before one with more faults.
func (p Placement) isBetter(other Placement) bool {
	return cmp.Or(cmp.Compare(p.score.faults, other.score.faults), cmp.Compare(p.doubt(), other.doubt()), p.score.compare(other.score)) < 0
}

func (p Placement) doubt() int {
	if known, unknown := p.Models(); unknown && len(known) > 0 {
		return 1
	}
	return 0
}
