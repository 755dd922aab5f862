package drawing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// maxBoldCables is the most bundles that are drawn at full strength.
const maxBoldCables = 64

// A bundle is the cables between two cards that are in one state, drawn as one line.
type bundle struct {
	bundleKey
	links []*fabric.Link
}

type bundleKey struct {
	a, b  *fabric.Node
	grade grade
	lost  bool
}

// drawCables joins the cards that have been placed. Trouble lies on top.
func (c *canvas) drawCables() {
	bundles := c.bundles()
	slices.SortStableFunc(bundles, func(x, y *bundle) int { return cmp.Compare(x.grade, y.grade) })

	for _, b := range bundles {
		classes, from, to := "cable"+b.classes(), c.at[b.a], c.at[b.b]
		switch selected := b.a == c.Selected || b.b == c.Selected; {
		case b.grade != sound, b.lost:
		case selected && len(c.Selected.Links) <= maxBoldCables/2:
			classes += " chosen"
		case selected, b.crossesDomains(), b.links[0].GetStale():
		case len(bundles) > maxBoldCables, passesRows(from, to):
			classes += " faint"
		}

		// A bold line that ran behind a card would seem to end there.
		path := route(from, to)
		if (b.crossesDomains() && len(c.domainAt) > 1) || (b.grade != sound && c.isObstructed(from, to)) {
			path = c.routeAround(from, to)
		}
		found, _ := c.troubleOn(b.links)
		fmt.Fprintf(&c.cables, `<path class="%s" d="%s"><title>%s</title></path>`+"\n", classes, path, escape(b.describe()+found.String()))
	}
}

// passesRows reports whether a cable between two cards must run behind others.
func passesRows(a, b rect) bool { return abs(a.y-b.y) > 2*(tierGap+cardHeight) }

func (c *canvas) bundles() []*bundle {
	var all []*bundle
	byKey, passed := map[bundleKey]*bundle{}, map[*fabric.Node]bool{}
	for _, n := range c.placed {
		passed[n] = true
		for _, link := range n.Links {
			far := link.Far(n)
			if _, drawn := c.at[far]; !drawn || passed[far] || c.implied(link) {
				continue
			}

			key := bundleKey{a: n, b: far, grade: c.atLink[link.GetId()].grade, lost: link.Lost != nil}
			if byKey[key] == nil {
				byKey[key] = &bundle{bundleKey: key}
				all = append(all, byKey[key])
			}
			byKey[key].links = append(byKey[key].links, link)
		}
	}
	return all
}

// implied reports whether a cable is shown only while one of its ends is selected, or a
// finding is about it: one that a trunk stands for, or one of the management network.
func (c *canvas) implied(link *fabric.Link) bool {
	if link.A == c.Selected || link.B == c.Selected || c.atLink[link.GetId()].pointed != sound {
		return false
	}
	b := c.blockOf[link.A]
	return link.Management || (c.trunked[b] && c.blockOf[link.B] == b && link.A.Tier != link.B.Tier)
}

func (b *bundle) crossesDomains() bool { return b.a.GetDomain() != b.b.GetDomain() }

func (b *bundle) classes() (classes string) {
	stale, listed := true, true
	for _, link := range b.links {
		stale, listed = stale && link.GetStale(), listed && link.SeenBy == yang.LinkWitnessOperator
	}

	if len(b.links) > 1 {
		classes += " several"
	}
	if b.crossesDomains() {
		classes += " cross"
	}
	if listed {
		classes += " listed"
	}

	if b.lost {
		classes += " lost"
	} else if stale {
		classes += " old"
	}
	return classes + b.grade.class()
}

func (b *bundle) describe() string {
	var near, far []string
	for _, link := range b.links {
		near = append(near, link.Port(b.a))
		far = append(far, link.Port(b.b))
	}
	return fmt.Sprintf("%s %s – %s %s", b.a.Label(), strings.Join(near, ", "), b.b.Label(), strings.Join(far, ", "))
}

// drawTrunks joins each leaf of a block to its tray, with the number of cables that
// work. A trunk shows trouble only when all of it is lost.
func (c *canvas) drawTrunks(b *block, tray rect) {
	for _, leaf := range b.leaves {
		links := cablesOf(leaf, func(peer *fabric.Node) bool { return c.blockOf[peer] == b && peer.Tier == fabric.Host })
		if len(links) == 0 {
			continue
		}

		found, lost := c.troubleOn(links)
		classes, caption := "cable trunk", fmt.Sprint("×", len(links))
		if lost > 0 {
			caption = fmt.Sprintf("%d of %d", len(links)-lost, len(links))
		}
		if lost == len(links) {
			classes += " lost" + found.grade.class()
		}

		at := c.at[leaf]
		fmt.Fprintf(&c.cables, `<path class="%s" d="M%d %dV%d"><title>%s to hosts%s</title></path>`+"\n",
			classes, at.centre(), at.bottom(), tray.y, Counted(len(links), "cable"), escape(found.String()))
		if tray.y-at.bottom() <= tierGap { // Only the last line of leaves has room below it.
			c.label(at.centre()+8, tray.y-24, "caption", caption)
		}
	}
}

// cablesOf returns those of a node that carry work to a peer that fits.
func cablesOf(n *fabric.Node, fits func(peer *fabric.Node) bool) (links []*fabric.Link) {
	for peer, link := range n.Peers() {
		if fits(peer) {
			links = append(links, link)
		}
	}
	return links
}
