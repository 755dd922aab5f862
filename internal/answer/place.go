package answer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/fabric/placement"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func place(src source, q api.Place) (*api.PlaceAnswer, error) {
	request := placement.Request{
		Amount:     placement.Amount{placement.GPUs: q.GPUs, placement.Accelerators: q.Dedicated, placement.CPUs: q.CPUs, placement.Nodes: q.Nodes},
		Model:      q.Model,
		MixModels:  q.MixModels,
		Domain:     q.Domain,
		WholeNodes: q.WholeNodes,
	}
	if err := request.Check(); err != nil {
		return nil, placementError(err)
	}

	s, err := src.readTopology(placement.Tables(), assignmentTables)
	if err != nil {
		return nil, err
	}

	known, giveBack := fabric.Borrow(s)
	defer giveBack()

	if request.Network, err = findNetwork(known, q.Network); err != nil {
		return nil, err
	}
	inDomain := func(n *fabric.Node) bool { return strings.EqualFold(n.GetDomain(), q.Domain) }
	if q.Domain != "" && !slices.ContainsFunc(known.OnMap(), inDomain) {
		return nil, Errorf(api.ErrNotFound, "no known node is in a domain named %q; 'rackvane topology' lists them", q.Domain)
	}

	if request.Among, request.Excluded, err = boundsOf(known, q); err != nil {
		return nil, err
	}
	held := readHoldings(s)
	request.Listed = held.listed

	placed, err := placement.Place(s, known, request)
	switch {
	case errors.Is(err, placement.ErrNoRoom) && isStarting(s):
		return nil, Errorf(api.ErrNotReady, "the server is starting, and has found no room so far; try again later")
	case errors.Is(err, placement.ErrNoRoom) && q.Nodes == 0 && len(held.listed) == 0 && request.Untold(known) != "":
		return nil, Errorf(api.ErrNoRoom, "%v; run the agent there or a scheduler's adapter, such as 'rackvane sync slurm', or go by the cables alone with `nodes`", err)
	case err != nil:
		return nil, placementError(fmt.Errorf("%w%s", err, held.shortage()))
	}

	shares := each(placed.Shares, func(share *placement.Share) api.Share { return shareOf(share, held) })
	return &api.PlaceAnswer{
		Network: networkLabel(known, request.Network),

		Nodes: shares,
		Reason: headline(request, placed) + networkOf(known, request) + untoldOf(known, request, placed) + modelsOf(placed) +
			lastResorts(shares) + leftOut(placed.Avoided) + held.caveat(),
	}, nil
}

func headline(request placement.Request, placed placement.Placement) string {
	if request.Amount[placement.Nodes] > 0 {
		return "Whole nodes: " + closeness(placed)
	}
	return fmt.Sprintf("%s on %s", request.Amount, closeness(placed))
}

// untoldOf returns a further sentence if only a sweep tells of some hosts.
func untoldOf(known *fabric.Fabric, request placement.Request, placed placement.Placement) string {
	if placed.IsBlind() {
		return " This goes by the cables alone: with no agent and no scheduler's adapter, it is not known whether these nodes are free."
	}
	if untold := request.Untold(known); untold != "" {
		return " Not considered: " + untold + "."
	}
	return ""
}

func isStarting(s *mib.Snapshot) bool {
	for row := range mib.All[*yang.TopologyFinding](s) {
		if row.GetKind() == health.Starting {
			return true
		}
	}
	return false
}

// boundsOf returns the IDs of the nodes that a question's two lists name. One that stands
// for a node that is excluded would offer its devices, and so is excluded with it.
func boundsOf(known *fabric.Fabric, q api.Place) (among, excluded map[string]bool, _ error) {
	if q.Among != "" {
		nodes, err := known.Directory().FindAll(q.Among)
		if err != nil {
			return nil, nil, nameError(err)
		}

		among = map[string]bool{}
		for _, n := range nodes {
			among[n.GetId()] = true
		}
	}

	if q.Exclude != "" {
		nodes, err := known.Directory().FindAll(q.Exclude)
		if err != nil {
			return nil, nil, nameError(err)
		}

		excluded = map[string]bool{}
		for _, n := range nodes {
			excluded[n.GetId()], excluded[n.GetMemberOf()] = true, true
		}
	}
	return among, excluded, nil
}

func placementError(err error) *api.Error {
	switch {
	case errors.Is(err, placement.ErrAmount):
		return Errorf(api.ErrInvalid, "ask for 1 to %d with `gpus`, `dedicated` or `cpus`, or else with `nodes`", placement.MaxWanted)
	case errors.Is(err, placement.ErrModel):
		return Errorf(api.ErrInvalid, "`model` chooses among GPUs or accelerators; give `gpus` or `dedicated`")
	case errors.Is(err, placement.ErrNoRoom):
		return Errorf(api.ErrNoRoom, "%v", err)
	}
	return Errorf(api.ErrInvalid, "%v", err)
}

func shareOf(share *placement.Share, held holdings) api.Share {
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
		Models:    share.Models,
		Fault:     n.State == yang.ComputeStateFault,
		Findings:  share.Findings,
		Estimated: share.Estimated,
		Simulated: n.GetSimulated(),

		NVLinkDomain:  share.NVLinkDomain,
		ByScheduler:   share.Basis == placement.ByScheduler,
		LoadUnknown:   share.Basis == placement.ByNothing,
		SchedulerName: held.listed[n.GetId()].Name,
	}
}

// closeness says how far a placement is spread, and why no less.
func closeness(placed placement.Placement) string {
	nodes := text.Counted(len(placed.Shares), "node")
	if placed.Domains() > 1 && !slices.ContainsFunc(placed.Shares, func(s *placement.Share) bool { return s.NVLinkDomain == "" }) {
		nodes += " of " + text.Counted(placed.Domains(), "NVLink domain")
	}

	switch {
	case len(placed.Shares) == 1:
		return "one node, the one that fits most closely."
	case placed.Domains() == 1:
		return nodes + " in the NVLink domain " + placed.Shares[0].NVLinkDomain + "."
	case placed.Within == nil:
		return nodes + "; no known path joins them all, and no connected set has enough."
	case placed.Blocks == 1 && placed.Domains() < len(placed.Shares):
		return fmt.Sprintf("%s in the leaf group %s; no fewer NVLink domains there have enough.", nodes, placed.Within.GetName())
	case placed.Blocks == 1:
		return fmt.Sprintf("%s in the leaf group %s; no fewer nodes of one leaf group have enough.", nodes, placed.Within.GetName())
	}
	return fmt.Sprintf("%s in %d leaf groups, which meet at level %d (%s); nothing closer has enough.",
		nodes, placed.Blocks, placed.Within.GetLevel(), placed.Within.GetName())
}

// modelsOf returns a further sentence if the model of any device is known.
func modelsOf(placed placement.Placement) string {
	known, unknown := placed.Models()
	switch {
	case len(known) == 0:
		return ""
	case unknown:
		return " Model: " + strings.Join(known, ", ") + ", and perhaps others: not every node tells its own."
	}
	return " Model: " + strings.Join(known, ", ") + "."
}

// lastResorts returns a further sentence if any share is of a node in fault or with a finding.
func lastResorts(shares []api.Share) string {
	var faults, findings int
	for _, share := range shares {
		if share.Fault {
			faults++
		} else if len(share.Findings) > 0 {
			findings++
		}
	}

	used := slices.Concat(phraseFor(faults, "the working part of %s in fault"), phraseFor(findings, "%s with a finding"))
	if len(used) == 0 {
		return ""
	}
	return " Healthy nodes have too little, so it uses " + strings.Join(used, " and ") + "."
}

// leftOut returns a further sentence if trouble has kept any node out. It names none,
// so that all the nodes which an answer names are chosen.
func leftOut(avoided placement.Avoided) string {
	nodes := slices.Concat(
		phraseFor(avoided.InMaintenance, "%s in maintenance"),
		phraseFor(avoided.CutOff, "%s cut off"),
		phraseFor(avoided.Troubled, "%s with a finding"),
	)
	if len(nodes) == 0 {
		return ""
	}
	return " Left out: " + strings.Join(nodes, ", ") + "."
}

// phraseFor returns one phrase about so many nodes, or none for none.
func phraseFor(n int, format string) []string {
	if n == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, text.Counted(n, "node"))}
}
