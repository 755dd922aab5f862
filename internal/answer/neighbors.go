package answer

import (
	"iter"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// LLDPTables returns those of a node's own tree that tell of its neighbours.
func LLDPTables() []*yang.Table { return tablesOf(&yang.ComputeLocal{}, &yang.ComputeRemote{}) }

func neighbors(src source, q api.Neighbors) (*api.NeighborsAnswer, error) {
	s, err := src.readOwn(LLDPTables())
	if err != nil {
		return nil, err
	}

	switch agent := mib.Get(s, &yang.ComputeLocal{}); {
	case agent == nil && q.Node == "":
		return nil, Errorf(api.ErrInvalid, "the server is no agent; on a collector, name a node with `node`")
	case agent == nil:
		return src.neighborsOf(q.Node)
	case q.Node != "" && !answersTo(agent, q.Node):
		return nil, Errorf(api.ErrNotFound, "the server is the agent of %s, not of %q; ask that node or its collector", agent.GetName(), q.Node)
	}
	return Neighbors(mib.All[*yang.ComputeRemote](s)), nil
}

func answersTo(agent *yang.ComputeLocal, name string) bool {
	var itself names.Index[bool]
	itself.Put(agent.GetChassisId(), agent.GetName(), true)
	return len(itself.Matches(name)) > 0
}

// neighborsOf answers from the tree that a collector has read from a node itself.
func (src source) neighborsOf(name string) (*api.NeighborsAnswer, error) {
	s, err := src.readTopology(tablesOf(&yang.TopologyNode{}, &yang.TopologyTarget{}, &yang.TopologyBuiltTarget{}))
	if err != nil {
		return nil, err
	}
	tree, err := ownTree(s, name)
	if err != nil {
		return nil, err
	}
	own, err := src.read(tree, LLDPTables())
	if err != nil {
		return nil, err
	}

	heard := Neighbors(mib.All[*yang.ComputeRemote](own))
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.GetName() == tree && target.State != yang.TargetStateFresh {
			heard.Stale = true
		}
	}
	return heard, nil
}

func ownTree(s *mib.Snapshot, name string) (string, error) {
	n, err := fabric.Read(s).Directory().Find(name)
	if err != nil {
		// The tree of a namesake goes by its target's address.
		if target := mib.Get(s, &yang.TopologyTarget{Address: &name}); target.GetName() == name && target.GetNode() != "" {
			return name, nil
		}
		return "", nameError(err)
	}

	switch tree, isRead := fabric.Trees(s).Get(n.GetId()); {
	case isRead:
		return tree, nil
	case isAwaited(s, n.GetId()):
		return "", Errorf(api.ErrNotReady, "%s has not answered, so what it hears is not known; see 'rackvane target list'", n.Label())
	}
	return "", Errorf(api.ErrWrongServer, "the server does not read %s itself; ask its agent, or the collector that has it as a target", n.Label())
}

// Neighbors returns the answer for rows from anywhere, such as a capture.
func Neighbors(rows iter.Seq[*yang.ComputeRemote]) *api.NeighborsAnswer {
	heard := []api.Neighbor{}
	for row := range rows {
		heard = append(heard, api.Neighbor{
			LocalPort:         row.GetLocalPort(),
			ChassisID:         row.GetChassisId(),
			PortID:            row.GetPortId(),
			SystemName:        row.GetSystemName(),
			SystemDescription: row.GetSystemDescription(),
			PortDescription:   row.GetPortDescription(),
			ManagementAddress: row.GetManagementAddress(),
			Compute:           capacityOf(row),
		})
	}
	return &api.NeighborsAnswer{Neighbors: heard}
}
