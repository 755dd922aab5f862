package drawing

import (
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// maxBoldCables is the most bundles that are drawn at full strength.
const maxBoldCables = 64

// A bundle is the cables between two cards, drawn as one line.
type bundle struct {
	a, b  *fabric.Node
	links []*fabric.Link
}

// drawCables joins the cards that have been placed.
func (c *canvas) drawCables() {
	bundles := c.bundles()
	for _, b := range bundles {
		classes := "cable" + b.classes()
		switch selected := b.a == c.Selected || b.b == c.Selected; {
		case selected && len(c.Selected.Links) <= maxBoldCables/2:
			classes += " chosen"
		case selected, b.links[0].GetCrossDomain(), b.links[0].GetStale():
		case len(bundles) > maxBoldCables, passesRows(c.at[b.a], c.at[b.b]):
			classes += " faint"
		}
		fmt.Fprintf(&c.cables, `<path class="%s" d="%s"><title>%s</title></path>`+"\n", classes, route(c.at[b.a], c.at[b.b]), escape(b.describe()))
	}

	for _, ends := range c.Lost {
		if a, b := c.at[ends[0]], c.at[ends[1]]; a.w > 0 && b.w > 0 && a != b {
			fmt.Fprintf(&c.cables, `<path class="cable lost" d="%s"><title>lost: %s – %s</title></path>`+"\n",
				route(a, b), escape(ends[0].Label()), escape(ends[1].Label()))
		}
	}
}

// passesRows reports whether a cable between two cards must run behind others.
func passesRows(a, b rect) bool { return max(a.y-b.y, b.y-a.y) > 2*(tierGap+cardHeight) }

func (c *canvas) bundles() []*bundle {
	var all []*bundle
	passed := map[*fabric.Node]bool{}
	for _, n := range c.placed {
		passed[n] = true
		to := map[*fabric.Node]*bundle{}
		for _, link := range n.Links {
			far := link.Far(n)
			if _, drawn := c.at[far]; !drawn || passed[far] || c.implied(link) {
				continue
			}
			if to[far] == nil {
				to[far] = &bundle{a: n, b: far}
				all = append(all, to[far])
			}
			to[far].links = append(to[far].links, link)
		}
	}
	return all
}

// implied reports whether a cable is shown only while one of its ends is selected:
// one that a trunk stands for, or one of the management network.
func (c *canvas) implied(link *fabric.Link) bool {
	if link.A == c.Selected || link.B == c.Selected {
		return false
	}
	b := c.blockOf[link.A]
	return link.Management || (c.trunked[b] && c.blockOf[link.B] == b && link.A.Tier != link.B.Tier)
}

func (b *bundle) classes() (classes string) {
	stale, listed := true, true
	for _, link := range b.links {
		stale, listed = stale && link.GetStale(), listed && link.SeenBy == yang.LinkWitnessOperator
	}

	if len(b.links) > 1 {
		classes += " several"
	}
	if b.links[0].GetCrossDomain() {
		classes += " cross"
	}
	if listed {
		classes += " listed"
	}

	if stale {
		classes += " old"
	}
	return classes
}

func (b *bundle) describe() string {
	var near, far []string
	for _, link := range b.links {
		near = append(near, link.Port(b.a))
		far = append(far, link.Port(b.b))
	}
	return fmt.Sprintf("%s %s – %s %s", b.a.Label(), strings.Join(near, ", "), b.b.Label(), strings.Join(far, ", "))
}

// route returns the path from one card to another: down from the upper, or in an
// arch between equals.
func route(a, b rect) string {
	if a.y > b.y {
		a, b = b, a
	}
	if a.y == b.y {
		peak := a.y - min(20+max(a.x-b.x, b.x-a.x)/12, 62)
		return fmt.Sprintf("M%d %dC%[1]d %[3]d %[4]d %[3]d %[4]d %[2]d", a.centre(), a.y, peak, b.centre())
	}
	middle := (a.bottom() + b.y) / 2
	return fmt.Sprintf("M%d %dC%[1]d %[3]d %[4]d %[3]d %[4]d %[5]d", a.centre(), a.bottom(), middle, b.centre(), b.y)
}

// drawTrunks joins each leaf of a block to its tray, with the number of cables.
func (c *canvas) drawTrunks(b *block, tray rect) {
	for _, leaf := range b.leaves {
		cables := 0
		for peer := range leaf.Peers() {
			if c.blockOf[peer] == b && peer.Tier == fabric.Host {
				cables++
			}
		}
		at := c.at[leaf]
		if cables > 0 {
			fmt.Fprintf(&c.cables, `<path class="cable trunk" d="M%d %dV%d"><title>%s to hosts</title></path>`+"\n",
				at.centre(), at.bottom(), tray.y, Counted(cables, "cable"))
			if tray.y-at.bottom() <= tierGap { // Only the last line of leaves has room below it.
				c.label(at.centre()+8, tray.y-24, "caption", fmt.Sprint("×", cables))
			}
		}
	}
}
