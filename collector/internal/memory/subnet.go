package memory

import (
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The witness of an InfiniBand cable is neither of its ends, but the target that sweeps its subnet.

func (c *cable) isSwept() bool { return c.medium == yang.LinkMediumInfiniband }

func (n *node) isSwept() bool { return slices.ContainsFunc(n.cables, (*cable).isSwept) }

func (t *target) isSubnet() bool { return t.live.GetProtocol() == yang.TargetProtocolInfiniband }

func sweptWhole(report *mib.Snapshot) bool {
	sweep := mib.Only[*yang.TopologySweep](report)
	return sweep != nil && !sweep.GetPartial()
}

// sweeper returns the target of a cable's subnet, or nil.
func (m *Memory) sweeper(c *cable) *target {
	if !c.isSwept() || c.network == nil {
		return nil
	}
	return m.targets[*c.network]
}

// isUnplugged reports whether a whole sweep has found a cable's ports without it.
func (m *Memory) isUnplugged(c *cable) bool {
	t := m.sweeper(c)
	return c.live == nil && t != nil && t.answers() && sweptWhole(t.report)
}

// touchSwept has the cables of all subnets judged again, but those that work.
func (m *Memory) touchSwept() {
	for _, c := range m.cables {
		if c.isSwept() && !m.works(c) {
			c.touch(m)
		}
	}
}
