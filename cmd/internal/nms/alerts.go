package nms

import (
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/yang"
)

// No template judges the model's leaves. Each alerts on /topology/finding, and on what
// a server cannot say of itself: that it is silent, or does not judge.
var (
	findings        = yang.TableFor[*yang.TopologyFinding]()
	findingSeverity = yang.ColumnFor[*yang.TopologyFinding]("severity")
	findingMuted    = yang.ColumnFor[*yang.TopologyFinding]("muted")
	criticalCount   = yang.ColumnFor[*yang.TopologyHealth]("critical")
	warningCount    = yang.ColumnFor[*yang.TopologyHealth]("warning")
)

// passingMinutes is how long a server may take to start.
const passingMinutes = 5

const notJudgedRemedy = "That it has no other alert means nothing. See its log, and upgrade it if it is of a release that has no findings."

// passingKinds returns a pattern for the kinds of finding that are part of every start.
func passingKinds() string {
	var names []string
	for _, kind := range health.Catalogue {
		if kind.Passing {
			names = append(names, kind.Name)
		}
	}
	return strings.Join(names, "|")
}
