package placement

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// rejoin returns a placement that live links join. The search goes by the groups, which
// are those of the fabric as built, so in an outage its best may lie across a break.
func (r Request) rejoin(offers []*Share, best Placement) (Placement, error) {
	if best.Domains() == 1 {
		return best, nil
	}

	live := r.segments((*fabric.Link).IsLive)
	if live.join(best) {
		return best, nil
	}
	if !r.segments(fabric.EveryLink).join(best) {
		return best, nil // No outage has parted them.
	}

	joined, most := searchEach(r.fabric, live, offers, r.Amount[r.lead()])
	switch {
	case joined.Shares != nil:
		return joined, nil
	case r.segments(fabric.Intact).join(best): // The links are stale, and may well work.
		best.Within = nil
		return best, nil
	}
	return Placement{}, fmt.Errorf("%w %s: lost cables have split the fabric, and no part has more than %d whole and free; see 'rackvane check health'",
		ErrNoRoom, r.Amount, most)
}

// segments are those of the switches, as some of the links join them.
type segments struct {
	ofSwitch []int // By Index.
	counts   func(*fabric.Link) bool
}

func (r Request) segments(counts func(*fabric.Link) bool) segments {
	return segments{ofSwitch: r.fabric.JoinSwitches(counts), counts: counts}
}

// of returns those on which a host lies, each once.
func (s segments) of(host *fabric.Node) (on []int) {
	for peer, link := range host.Peers() {
		if segment := s.ofSwitch[peer.Index]; segment != fabric.NoSegment && s.counts(link) && !slices.Contains(on, segment) {
			on = append(on, segment)
		}
	}
	return on
}

// join reports whether all the nodes of a placement may compute, and lie on one.
func (s segments) join(p Placement) bool {
	common := s.of(p.Shares[0].Node)
	for _, share := range p.Shares {
		if !share.Node.MayCompute() {
			return false
		}

		own := s.of(share.Node)
		common = slices.DeleteFunc(common, func(segment int) bool { return !slices.Contains(own, segment) })
	}
	return len(common) > 0
}

// searchEach returns the best placement that lies on one segment, if there is one,
// and the most that any segment has free.
func searchEach(f *fabric.Fabric, segments segments, offers []*Share, wanted int) (best Placement, most int) {
	on := map[int][]*Share{}
	for _, offer := range offers {
		for _, segment := range segments.of(offer.Node) {
			on[segment] = append(on[segment], offer)
		}
	}

	for _, segment := range slices.Sorted(maps.Keys(on)) {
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
