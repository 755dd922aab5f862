package answer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/placement"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

func place(src source, q api.Place) (*api.PlaceAnswer, error) {
	request := placement.Request{
		Amount: placement.Amount{placement.GPUs: q.GPUs, placement.Accelerators: q.Dedicated, placement.CPUs: q.CPUs},
		Model:  q.Model,
		Domain: q.Domain,
	}
	if err := request.Check(); err != nil {
		return nil, placementError(err)
	}

	s, err := src.readTopology(placement.Tables())
	if err != nil {
		return nil, err
	}
	inDomain := func(n *fabric.Node) bool { return strings.EqualFold(n.GetDomain(), q.Domain) }
	if q.Domain != "" && !slices.ContainsFunc(fabric.Read(s).Nodes, inDomain) {
		return nil, Errorf(api.ErrNotFound, "no known node is in a domain named %q; 'rackvane topology' lists them", q.Domain)
	}

	placed, err := placement.Place(s, request)
	if err != nil {
		return nil, placementError(err)
	}

	var shares []api.Share
	for _, share := range placed.Shares {
		shares = append(shares, shareOf(share))
	}
	return &api.PlaceAnswer{
		Nodes:  shares,
		Reason: fmt.Sprintf("%s on %s%s", request.Amount, closeness(placed), faultsUsed(shares)),
	}, nil
}

func placementError(err error) *api.Error {
	switch {
	case errors.Is(err, placement.ErrAmount):
		return Errorf(api.ErrInvalid, "ask for 1 to %d with `gpus`, `dedicated` or `cpus`", placement.MaxWanted)
	case errors.Is(err, placement.ErrModel):
		return Errorf(api.ErrInvalid, "`model` chooses among GPUs or accelerators; give `gpus` or `dedicated`")
	case errors.Is(err, placement.ErrNoRoom):
		return Errorf(api.ErrNoRoom, "%v", err)
	}
	return Errorf(api.ErrInvalid, "%v", err)
}

func shareOf(share placement.Share) api.Share {
	n, group := share.Node, ""
	if n.Group != nil {
		group = n.Group.GetName()
	}

	return api.Share{
		Name:      n.Label(),
		ID:        n.GetId(),
		Domain:    n.GetDomain(),
		Group:     group,
		GPUs:      share.Take[placement.GPUs],
		Dedicated: share.Take[placement.Accelerators],
		CPUs:      share.Take[placement.CPUs],
		Fault:     n.State == yang.ComputeStateFault,
		Estimated: share.Estimated,
		Simulated: n.GetSimulated(),
	}
}

// closeness says how far a placement is spread, and why no less.
func closeness(placed placement.Placement) string {
	nodes := text.Counted(len(placed.Shares), "node")
	switch {
	case len(placed.Shares) == 1:
		return "one node, the one that fits most closely."
	case placed.Within == nil:
		return nodes + "; no known path joins them all, and no connected set has enough."
	case placed.Blocks == 1:
		return fmt.Sprintf("%s in the leaf group %s; no fewer nodes of one leaf group have enough.", nodes, placed.Within.GetName())
	}
	return fmt.Sprintf("%s in %d leaf groups, which meet at level %d (%s); nothing closer has enough.",
		nodes, placed.Blocks, placed.Within.GetLevel(), placed.Within.GetName())
}

// faultsUsed returns a further sentence if any share is of a node in fault.
func faultsUsed(shares []api.Share) string {
	faults := 0
	for _, share := range shares {
		if share.Fault {
			faults++
		}
	}

	if faults == 0 {
		return ""
	}
	return fmt.Sprintf(" Healthy nodes have too little, so it uses the working part of %s in fault.", text.Counted(faults, "node"))
}
