package health

import (
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/tally"
	"github.com/rackvane/rackvane/internal/text"
)

// The rules of this file hold the fabric as built against the operator's plan. A cable
// that was as planned, and is lost, has a finding of its own.

func plannedSite(name string) Site { return Site{other: "planned " + names.Fold(name)} }

// locate returns the node that a plan means, or nil.
func (in *Inspection) locate(e cabling.End) *fabric.Node {
	n, _ := in.fabric.Directory().Find(e.Node)
	return n
}

// spelled returns a planned port's name as its node writes it.
func (in *Inspection) spelled(n *fabric.Node, planned string) string {
	for port := range in.portsOf(n) {
		if strings.EqualFold(port.GetName(), planned) {
			return port.GetName()
		}
	}
	return planned
}

// aboutPlanned returns a cable's finding, and those of its nodes that are on the map.
func (in *Inspection) aboutPlanned(cable cabling.Cable, evidence string) (*Finding, []*fabric.Node) {
	ends := [...]End{{Name: cable.A.Node, Port: cable.A.Port}, {Name: cable.B.Node, Port: cable.B.Port}}
	var nodes []*fabric.Node
	var absent []Site
	for i, planned := range []cabling.End{cable.A, cable.B} {
		if n := in.locate(planned); n != nil {
			ends[i], nodes = endOf(n, in.spelled(n, planned.Port)), append(nodes, n)
		} else {
			absent = append(absent, plannedSite(planned.Node))
		}
	}

	if ends[0].Node == "" || (len(nodes) == 2 && nodes[0].Tier > nodes[1].Tier) {
		ends[0], ends[1] = ends[1], ends[0]
	}

	f := aboutCable("", ends[0], ends[1], "%s", evidence)
	f.key = cable.String()
	f.Within = append([]Site{uplinksSite(ends[0].Node)}, absent...)
	return f, nodes
}

func miswiredCable(in *Inspection, difference cabling.Finding) *Finding {
	var found []string
	for _, cable := range difference.Found {
		found = append(found, cable.String())
	}

	f, _ := in.aboutPlanned(*difference.Planned, "the plan has this cable, but there is "+strings.Join(found, " and "))
	return f
}

func missingCable(in *Inspection, difference cabling.Finding) *Finding {
	f, nodes := in.aboutPlanned(*difference.Planned, "the plan has this cable, and it has not been seen")
	f.Within = append(f.Within, in.unreadSites(nodes)...)
	return in.awaitCables(f, nodes...)
}

// unreadSites lets a target that has never answered explain what none of some nodes would tell.
func (in *Inspection) unreadSites(nodes []*fabric.Node) []Site {
	if len(in.unread) == 0 || tally.Of(nodes, in.isRead) > 0 {
		return nil
	}
	return []Site{targetSite(in.unread[0])}
}

func missingNode(in *Inspection, absent cabling.Absence) *Finding {
	return in.awaitCables(&Finding{
		key:      absent.Name,
		Subject:  absent.Name,
		Evidence: fmt.Sprintf("the plan gives it %s, and no node has that name", text.Counted(absent.Missing, "cable")),
		Covers:   []Site{plannedSite(absent.Name)},
		Within:   in.unreadSites(nil),
	})
}

func unplannedCable(in *Inspection, difference cabling.Finding) *Finding {
	f, _ := in.aboutPlanned(difference.Found[0], "the plan lacks this cable")
	return f
}

func unusablePlan(in *Inspection, err error) *Finding {
	return in.about(in.Controller, "the cabling plan of "+in.label(), err.Error())
}
