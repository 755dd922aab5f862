package placement

import (
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// rejoin returns a placement that live links join. The search goes by the groups, which
// are those of the fabric as built, so in an outage its best may lie across a break.
func (r Request) rejoin(offers []*Share, best Placement) (Placement, error) {
	if best.Domains() == 1 || joins(r.segments(live), best) {
		return best, nil
	}
	if !joins(r.segments(asBuilt), best) {
		return best, nil // No outage has parted them.
	}

	joined, most := searchEach(r.fabric, r.segments(live), offers, r.Amount[r.lead()])
	switch {
	case joined.Shares != nil:
		return joined, nil
	case joins(r.segments(intact), best): // The links are stale, and may well work.
		best.Within = nil
		return best, nil
	}
	return Placement{}, fmt.Errorf("%w %s: lost cables have split the fabric, and no part has more than %d whole and free; see 'rackvane check health'",
		ErrNoRoom, r.Amount, most)
}

// A cabling says which links count for a segment.
type cabling int

const (
	live cabling = iota
	intact
	asBuilt
)

func (r Request) segments(of cabling) fabric.Segments {
	counts := [...]func(*fabric.Link) bool{live: (*fabric.Link).IsLive, intact: fabric.Intact, asBuilt: fabric.EveryLink}[of]
	return fabric.Derived(r.fabric, of, func() fabric.Segments { return r.fabric.Segments(counts) })
}

// joins reports whether one segment has all the nodes of a placement.
func joins(segments fabric.Segments, p Placement) bool {
	return slices.ContainsFunc(segments.All, func(segment *fabric.Segment) bool {
		return !slices.ContainsFunc(p.Shares, func(share *Share) bool { return !segment.Hosts[share.Node] })
	})
}

// searchEach returns the best placement that lies on one segment, if there is one,
// and the most that any segment has free.
func searchEach(f *fabric.Fabric, segments fabric.Segments, offers []*Share, wanted int) (best Placement, most int) {
	on := map[*fabric.Segment][]*Share{}
	for _, offer := range offers {
		for peer := range offer.Node.LivePeers() {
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
