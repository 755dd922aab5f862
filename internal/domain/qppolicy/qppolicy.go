// Package qppolicy is the QP cache's policy, as the collector and the agent both
// understand it: its layers, and the threshold with its hysteresis.
package qppolicy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/yang"
)

const (
	defaultThreshold  = 10_000
	defaultHysteresis = 20
)

var protectedList = yang.ColumnFor[*yang.QpCachePolicy]("protected")

// Parse checks settings, and returns them as the lowest layer of a policy.
func Parse(s rackvane.QPPolicy) (*yang.QpCachePolicy, error) {
	mode, ok := map[string]yang.QpChoice{
		"": 0, "auto": yang.QpChoiceAuto, "share": yang.QpChoiceShare, "swap": yang.QpChoiceSwap,
	}[strings.ToLower(s.Mode)]
	p := Merge(&yang.QpCachePolicy{
		Threshold: s.Threshold, Hysteresis: s.Hysteresis, Mode: mode, Protected: new(strings.Join(s.Protected, ",")),
	})

	var found faults.List
	if !ok {
		found.Addf("qp-cache.mode is %q; use auto, share or swap", s.Mode)
	}
	found.AddUnder("qp-cache.", Check(p))
	return p, found.Err()
}

// Check refuses a policy that cannot be applied, or sent to an agent.
func Check(p *yang.QpCachePolicy) error {
	var found faults.List
	if p.GetHysteresis() > 99 {
		found.Addf("hysteresis is a percentage, from 0 to 99")
	}
	if !protectedList.Fits(p.GetProtected()) {
		found.Addf("protected must come to one line of at most %d bytes; use wildcards", protectedList.MaxLength)
		return found
	}

	for _, pattern := range Protected(p) {
		if _, err := path.Match(pattern, ""); err != nil {
			found.Addf("protected has %q, which is not a pattern; put \\ before a literal [ or \\", pattern)
		}
	}
	return found.Err()
}

// Merge lays policies, which may be nil, each over the one before. Protection adds up.
func Merge(layers ...*yang.QpCachePolicy) *yang.QpCachePolicy {
	merged := new(yang.QpCachePolicy)
	var protected []string
	for _, p := range layers {
		if p != nil {
			merged.Threshold = cmp.Or(p.Threshold, merged.Threshold)
			merged.Hysteresis = cmp.Or(p.Hysteresis, merged.Hysteresis)
			merged.Mode = cmp.Or(p.Mode, merged.Mode)
			protected = append(protected, Protected(p)...)
		}
	}

	slices.Sort(protected)
	if len(protected) > 0 {
		merged.Protected = new(strings.Join(slices.Compact(protected), ","))
	}
	return merged
}

// OfOverride returns an override, which may be nil, as a layer.
func OfOverride(o *yang.QpCacheOverride) *yang.QpCachePolicy {
	if o == nil {
		return nil
	}
	return &yang.QpCachePolicy{Threshold: o.Threshold, Hysteresis: o.Hysteresis, Mode: o.Mode, Protected: o.Protected}
}

// Defaults returns what holds where no layer says otherwise.
func Defaults() *yang.QpCachePolicy {
	return &yang.QpCachePolicy{
		Threshold: new(uint32(defaultThreshold)), Hysteresis: new(uint32(defaultHysteresis)), Mode: yang.QpChoiceAuto,
	}
}

// Protected returns a policy's patterns of protected services.
func Protected(p *yang.QpCachePolicy) (patterns []string) {
	for pattern := range strings.SplitSeq(p.GetProtected(), ",") {
		pattern = strings.TrimSpace(pattern)
		if pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// Above reports whether a NIC is above its threshold, given whether it was.
func Above(p *yang.QpCachePolicy, activity uint32, was bool) bool {
	percent := uint64(100)
	if was {
		percent -= uint64(min(p.GetHysteresis(), 99))
	}
	return uint64(activity)*100 > uint64(p.GetThreshold())*percent
}

// Mode returns the mode that a policy gives a NIC.
func Mode(p *yang.QpCachePolicy, above bool) yang.QpMode {
	if p.GetMode() == yang.QpChoiceSwap || above && p.GetMode() != yang.QpChoiceShare {
		return yang.QpModeSwap
	}
	return yang.QpModeShare
}
