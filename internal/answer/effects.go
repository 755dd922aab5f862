package answer

import (
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Effects returns the findings that one explains, and so hides, the gravest first.
func Effects(s *mib.Snapshot, id string) (effects []api.Finding) {
	cause := mib.Get(s, &yang.TopologyFinding{Id: &id})
	for row := range mib.All[*yang.TopologyEffect](s) {
		if row.GetCause() == id {
			effects = append(effects, effectOf(row, cause))
		}
	}

	slices.SortFunc(effects, compareFindings)
	return effects
}
