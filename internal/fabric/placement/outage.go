package placement

import (
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// rejoin returns a placement that live links join. The search goes by the groups, which
// are those of the fabric as built, so in an outage its best may lie across a break.
func (r Request) rejoin(s *mib.Snapshot, offers []*Share, best Placement) (Placement, error) {
	working := r.working(s)
	isWhole := s.Len(yang.TableFor[*yang.TopologyLostLink]()) == 0 && s.Len(yang.TableFor[*yang.TopologyLink]()) == len(fabric.Working(fabric.Steady(s)).Links)
	if isWhole || best.Domains() == 1 {
		return best, nil
	}

	live := segmentsOf(working, false)
	if joins(working, live, best) {
		return best, nil
	}

	known := fabric.Known(fabric.Steady(s)).On(r.Network)
	if !joins(known, segmentsOf(known, false), best) {
		return best, nil // No outage has parted them.
	}

	joined, most := searchEach(working, live, offers, r.Amount[r.lead()])
	switch {
	case joined.Shares != nil:
		return joined, nil
	case joins(known, segmentsOf(known, true), best): // The links are stale, and may well work.
		best.Within = nil
		return best, nil
	}
	return Placement{}, fmt.Errorf("%w %s: lost cables have split the fabric, and no part has more than %d whole and free; see 'rackvane check health'",
		ErrNoRoom, r.Amount, most)
}

// joins reports whether one segment of a graph has all the nodes of a placement.
func joins(f *fabric.Fabric, segments fabric.Segments, p Placement) bool {
	return slices.ContainsFunc(segments.All, func(segment *fabric.Segment) bool {
		return !slices.ContainsFunc(p.Shares, func(share *Share) bool { return !segment.Hosts[f.Node(share.Node.GetId())] })
	})
}

// searchEach returns the best placement that lies on one segment, if there is one,
// and the most that any segment has free.
func searchEach(f *fabric.Fabric, segments fabric.Segments, offers []*Share, wanted int) (best Placement, most int) {
	on := map[*fabric.Segment][]*Share{}
	for _, offer := range offers {
		for peer := range f.Nodes[offer.Node.Index].Peers() {
			segment := segments.Of[peer]
			if shares := on[segment]; len(shares) == 0 || shares[len(shares)-1].Node != offer.Node {
				on[segment] = append(shares, offer)
			}
		}
	}

	for _, segment := range segments.All {
		free := totalFree(on[segment])
		most = max(most, free)
		if free < wanted {
			continue
		}

		candidate, _ := search(f, on[segment], wanted)
		if best.Shares == nil || candidate.score.compare(best.score) < 0 {
			best = candidate
		}
	}
	return best, most
}
