// Package poolgap says how far the pool that a server shows is known. Whatever
// draws a conclusion from the absence of a row asks here first.
package poolgap

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Gap is a domain whose pool is not whole and current.
type Gap struct {
	// Domain is empty for one that has no name.
	Domain string
	Kind   yang.GapKind
	Reason string
}

// Tables returns those that In reads.
func Tables() []*yang.Table {
	return []*yang.Table{yang.TableFor[*yang.PoolLocal](), yang.TableFor[*yang.PoolGap]()}
}

// In returns the gaps in the pool of a collector or a controller, the gravest first.
func In(s *mib.Snapshot) []Gap {
	var gaps []Gap
	if local := mib.Get(s, &yang.PoolLocal{}); local != nil && local.Guid == nil {
		if kind, reason := ofManager(local); kind != 0 {
			gaps = append(gaps, Gap{Domain: local.GetName(), Kind: kind, Reason: reason})
		}
	}
	for row := range mib.All[*yang.PoolGap](s) {
		gaps = append(gaps, Gap{Domain: row.GetDomain(), Kind: row.Kind, Reason: row.GetReason()})
	}

	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Reason, b.Reason))
	})
	return gaps
}

func ofManager(local *yang.PoolLocal) (yang.GapKind, string) {
	switch unread := local.GetUnreadTargets(); {
	case local.Epoch == nil && local.Reason == nil:
		return yang.GapKindScanning, "its ledger is being read"
	case local.Epoch == nil:
		return yang.GapKindUnknown, local.GetReason()
	case local.Reason != nil:
		return yang.GapKindPaused, local.GetReason()
	case local.GetScanning():
		return yang.GapKindScanning, "its targets are being read"
	case unread == 1:
		return yang.GapKindPartial, "1 target has not been read, and may have devices or be a host"
	case unread > 1:
		return yang.GapKindPartial, fmt.Sprintf("%d targets have not been read, and may have devices or be hosts", unread)
	}
	return 0, ""
}

// Doubt returns the gravest gap that may hide a request or a grant, or nil.
func Doubt(s *mib.Snapshot) error {
	for _, gap := range In(s) {
		if gap.Kind != yang.GapKindPartial {
			return gap
		}
	}
	return nil
}

// Blind reports whether rows may be missing that were there, not just out of date.
func (g Gap) Blind() bool { return g.Kind == yang.GapKindUnknown || g.Kind == yang.GapKindScanning }

// Stalled reports whether the domain takes no pool writes, for a cause that needs a person.
// Silence is left to the check of targets.
func (g Gap) Stalled() bool { return g.Kind == yang.GapKindPaused || g.Kind == yang.GapKindUnknown }

// Summary says what is not known.
func (g Gap) Summary() string {
	if g.Domain == "" {
		return "the pool " + predicates[g.Kind]
	}
	return "the pool of " + g.Domain + " " + predicates[g.Kind]
}

// Error adds the cause to Summary.
func (g Gap) Error() string { return g.Summary() + ": " + g.Reason }

var predicates = map[yang.GapKind]string{
	yang.GapKindScanning: "is not known yet",
	yang.GapKindPartial:  "is known in part",
	yang.GapKindPaused:   "has paused, and is as last known",
	yang.GapKindSilent:   "is out of reach, and as last known",
	yang.GapKindUnknown:  "is not known",
}
