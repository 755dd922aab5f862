package drawing

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/yang"
)

const (
	cardHeight   = 44
	cardGap      = 6
	cardMargin   = 7
	letterWidth  = 7 // Of a card's name, in a wide font.
	tierGap      = 72
	blockMargin  = 8
	maxCabledRow = 8 // Hosts of a block whose cables are each drawn.
	maxPips      = 16
)

// detail lays out domains with a card for each node.
func (c *canvas) detail(domains []*area, width int) box {
	letters := 12
	for _, domain := range domains {
		for _, n := range slices.Concat(domain.nodes, domain.switches) {
			letters = max(letters, utf8.RuneCountInString(shortName(n)))
		}
	}

	c.cardWidth = min(letters, 22)*letterWidth + 2*cardMargin + 4
	return centredFlow(each(domains, func(domain *area) box {
		top := 44
		if len(domains) > 1 {
			top = 84 // Room for cables between them.
		}

		frame := c.frame("domain", domain.name, summary(domain.nodes, c.Class), c.areaInDetail(domain, width-24), top)
		return box{w: frame.w, h: frame.h, draw: func(at rect) {
			c.domainAt = append(c.domainAt, at)
			frame.draw(at)
		}}
	}), width, 14)
}

func (c *canvas) areaInDetail(a *area, width int) box {
	var rows []box
	for _, tier := range tiersOf(a.switches) {
		gap := cardGap
		if len(tier)*2*c.cardWidth <= width {
			gap = c.cardWidth / 2
		}
		rows = append(rows, centredFlow(each(tier, c.card), width, gap))
	}

	var placed, bare, loose []box
	for _, pod := range a.pods {
		placed = append(placed, c.areaInDetail(pod, width))
	}

	for _, b := range a.blocks {
		switch {
		case b.loose:
			loose = append(loose, c.looseBlock(b, width))
		case len(b.hosts) == 0:
			bare = append(bare, c.blockInDetail(b, width))
		default:
			placed = append(placed, c.blockInDetail(b, width))
		}
	}
	placed = append(placed, bare...)
	return stack(tierGap, append(rows, stack(14, centredFlow(placed, width, 10), centredFlow(loose, width, 10)))...)
}

func (c *canvas) looseBlock(b *block, width int) box {
	return padded(flow(each(b.nodes(), c.card), width-2*blockMargin, cardGap), 26, blockMargin, func(at rect) {
		shape(&c.frames, at, 8, "loose")
		c.label(at.x+blockMargin, at.y+17, "caption", b.name)
	})
}

// blockInDetail sets hosts below their leaves. Where a cable to each would be a
// tangle, the hosts lie in a tray, and each leaf sends it one trunk.
func (c *canvas) blockInDetail(b *block, width int) box {
	width -= 2 * blockMargin
	leaves := centredFlow(each(b.leaves, c.card), width, cardGap)
	hosts := centredFlow(each(b.hosts, c.card), width, cardGap)
	if len(b.hosts) > maxCabledRow || hosts.h > cardHeight {
		c.trunked[b] = true
		if c.Open == nil {
			width = min(width, max(4, len(b.leaves))*(c.cardWidth+cardGap)+2*blockMargin)
		}
		hosts = padded(flow(each(b.hosts, c.card), width-2*blockMargin, cardGap), blockMargin, blockMargin, func(tray rect) {
			shape(&c.frames, tray, 6, "tray")
			c.drawTrunks(b, tray)
		})
	}
	return padded(stack(tierGap-12, leaves, hosts), blockMargin, blockMargin, func(at rect) { shape(&c.frames, at, 8, "block") })
}

func (c *canvas) card(n *fabric.Node) box {
	return box{w: c.cardWidth, h: cardHeight, draw: func(at rect) {
		at.h = cardHeight
		c.at[n] = at
		c.placed = append(c.placed, n)

		style := look(n, c.Class)
		c.element(n, false, "node on-"+style, c.describe(n), func() {
			if n == c.Selected {
				shape(&c.nodes, rect{x: at.x - 3, y: at.y - 3, w: at.w + 6, h: at.h + 6}, 8, "selection")
			}
			shape(&c.nodes, at, 6, "card "+style)
			c.label(at.x+cardMargin, at.y+20, "name", fit(shortName(n), (at.w-2*cardMargin)/letterWidth))
			c.label(at.x+cardMargin, at.y+35, "detail", fit(c.status(n), (at.w-2*cardMargin-14)*2/11))
			if n.GetSimulated() {
				c.label(at.right()-4, at.bottom()-4, "tag", "SIM")
			}
			c.drawPips(n, at)
			c.drawBadge(at.right()-9, at.y+2, c.atNode[n].pointed)
		})
	}}
}

// drawBadge gives each grade a shape as well as a colour.
func (c *canvas) drawBadge(x, y int, g grade) {
	switch g {
	case critical, muted:
		fmt.Fprintf(&c.nodes, `<circle cx="%d" cy="%d" r="8" class="badge%s"/>`, x, y, g.class())
	case warning:
		fmt.Fprintf(&c.nodes, `<path d="M%d %dl10 17h-20z" class="badge warning"/>`, x, y-10)
	default:
		return
	}
	c.label(x, y+4, "sign"+g.class(), [...]string{muted: "–", warning: "!", critical: "!"}[g])
}

// drawPips gives a host a mark for each leaf of its block that it has a cable to.
func (c *canvas) drawPips(n *fabric.Node, card rect) {
	b := c.blockOf[n]
	if b == nil || n.Tier != fabric.Host || len(b.leaves) < 2 || len(b.leaves) > maxPips {
		return
	}

	pitch := (card.w - 2*cardMargin - 8) / len(b.leaves)
	var pips strings.Builder
	for i, leaf := range b.leaves {
		x := card.x + cardMargin + i*pitch
		links := cablesOf(n, func(peer *fabric.Node) bool { return peer == leaf })
		switch found, lost := c.troubleOn(links); {
		case found.grade != sound && c.trunked[b]:
			shape(&c.nodes, rect{x: x - 1, y: card.y - 3, w: pitch, h: 8}, 2, "ring"+found.grade.class())
		case lost < len(links):
			fmt.Fprintf(&pips, "M%d %dh%d", x, card.y+4, pitch-2)
		}
	}
	fmt.Fprintf(&c.nodes, `<path class="pips" d="%s"/>`, &pips)
}

func shortName(n *fabric.Node) string { return names.Short(n.Label()) }

// status returns a card's second line.
func (c *canvas) status(n *fabric.Node) string {
	load := LoadOf(n.TopologyNode, c.Class)
	switch {
	case n.Lost != nil:
		return "lost"
	case n.GetStale():
		return "stale"
	case n.IsSwitch() && n.Rail != "":
		return "rail " + n.Rail
	case !n.Computes():
		return TierName(n.Tier)
	case n.State == yang.ComputeStateReserved:
		return "reserved"
	case load.Max == 0:
		return "none"
	}
	return load.String()
}

// describe returns a node's tool tip.
func (c *canvas) describe(n *fabric.Node) string {
	parts := []string{n.Label(), TierName(n.Tier)}
	if n.Lost != nil {
		parts = append(parts, "lost")
	} else if n.Computes() {
		parts = append(parts, n.State.String())
		for class := GPUs; class <= CPUs; class++ {
			if load := LoadOf(n.TopologyNode, class); load.Max > 0 {
				parts = append(parts, load.String()+" unused")
			}
		}
	}

	if n.GetReason() != "" {
		parts = append(parts, n.GetReason())
	}
	if n.GetStale() && n.Lost == nil {
		parts = append(parts, "stale")
	}
	if n.GetSimulated() {
		parts = append(parts, "simulated")
	}
	return strings.Join(parts, " · ") + c.atNode[n].String()
}
