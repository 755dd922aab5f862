package drawing

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

const (
	cellPitch  = 10
	tileMargin = 5
	tileGap    = 6
	leafHeight = 5
)

// overview lays out a large fabric: a tile for each leaf group, below a mark for
// each switch above it. No cables are drawn.
func (c *canvas) overview() box {
	return flow(each(c.domains, func(domain *area) box {
		return widened(c.frame("domain", domain.name, summary(domain.nodes, c.Class), c.areaInTiles(domain, c.Width-24), 36), c.Width)
	}), c.Width, 14)
}

// widened gives the whole width to a frame that takes most of it.
func widened(frame box, width int) box {
	if 3*frame.w > 2*width {
		frame.w = width
	}
	return frame
}

func (c *canvas) areaInTiles(a *area, width int) box {
	pods := flow(each(a.pods, func(pod *area) box {
		return widened(c.frame("pod", pod.name, summary(pod.nodes, c.Class), c.areaInTiles(pod, width-24), 32), width)
	}), width, 10)
	tiles := flow(each(a.blocks, c.tile), width, tileGap)
	width = min(width, max(pods.w, tiles.w, 400))
	tiers := each(tiersOf(a.switches), func(tier []*fabric.Node) box { return c.tierInMarks(tier, width) })
	return stack(8, append(tiers, pods, tiles)...)
}

func (c *canvas) tierInMarks(tier []*fabric.Node, width int) box {
	const heading, height = 76, 11
	caption := TierName(tier[0].Tier) + " ×" + Number(len(tier))
	if len(c.Nodes) > maxCells {
		tier = slices.DeleteFunc(tier, func(n *fabric.Node) bool { return c.markOf(n) == "switch" })
	}
	marks := flow(each(tier, func(n *fabric.Node) box {
		return box{w: 13, h: height, draw: func(at rect) {
			c.element(n, false, "node", c.describe(n), func() { shape(&c.nodes, at, 2, "card "+c.markOf(n)) })
		}}
	}), width-heading, 2)
	return row([]box{{w: heading, h: height, draw: func(at rect) { c.label(at.x, at.y+height-1, "caption", caption) }}, marks}, 0)
}

// tile draws a block as its name, a bar for each leaf and a cell for each host.
func (c *canvas) tile(b *block) box {
	const top = 18
	columns, coarse := 8, len(c.Nodes) > maxCells
	if len(b.hosts) > 64 && !coarse {
		columns = 16
	}

	rows := (len(b.hosts) + columns - 1) / columns
	if coarse {
		rows = 1
	}

	width := columns*cellPitch - 1
	return box{w: width + 2*tileMargin, h: top + leafHeight + 3 + rows*cellPitch + tileMargin - 1, draw: func(at rect) {
		nodes := b.nodes()
		c.element(nodes[0], true, "tile", b.name+" · "+summary(nodes, c.Class), func() {
			shape(&c.nodes, at, 5, "card block"+c.gravestOf(nodes).class())
			c.label(at.x+tileMargin, at.y+13, "small", fit(b.name, width/5-1))
			var marks cells
			x, y := at.x+tileMargin, at.y+top
			for i, leaf := range b.leaves {
				from, to := i*(width+1)/len(b.leaves), (i+1)*(width+1)/len(b.leaves)
				marks.add(rect{x: x + from, y: y, w: max(1, to-from-1), h: leafHeight}, c.markOf(leaf))
			}
			y += leafHeight + 3
			if coarse {
				marks.add(rect{x: x, y: y, w: width, h: cellPitch - 1}, sum(nodes, c.Class).shade())
			} else {
				c.addHosts(&marks, b, x, y, columns)
			}
			marks.write(&c.nodes)
		})
	}}
}

func (c *canvas) addHosts(marks *cells, b *block, x, y, columns int) {
	for i, host := range b.hosts {
		marks.add(rect{x: x + i%columns*cellPitch, y: y + i/columns*cellPitch, w: cellPitch - 1, h: cellPitch - 1}, c.markOf(host))
	}
}

// markOf returns the style classes of a node that is too small for a badge.
func (c *canvas) markOf(n *fabric.Node) string {
	style := look(n, c.Class)
	if g := c.atNode[n].pointed; g != sound && style != "fault" && style != "stale" {
		return "ring" + g.class()
	}
	return style
}

func (c *canvas) gravestOf(nodes []*fabric.Node) (g grade) {
	for _, n := range nodes {
		g = max(g, c.atNode[n].grade)
	}
	return g
}

// cells gathers rectangles into one path for each style class, so that a browser
// holds a few elements for a leaf group and not one for each node.
type cells map[string][]byte

// add gives trouble a sign as well as a colour.
func (c *cells) add(r rect, style string) {
	if *c == nil {
		*c = cells{}
	}
	paths := *c
	paths[style] = fmt.Appendf(paths[style], "M%d %dh%dv%dh-%[3]dz", r.x, r.y, r.w, r.h)
	x, y := r.centre()-2, r.y+r.h/2-2
	switch style {
	case "fault":
		paths["x-mark"] = fmt.Appendf(paths["x-mark"], "M%d %dl5 5m0-5l-5 5", x, y)
	case "stale":
		paths["stroke-mark"] = fmt.Appendf(paths["stroke-mark"], "M%d %dl-5 5", x+5, y)
	}
}

// write relies on the signs' classes sorting after those that they lie upon.
func (c cells) write(layer *bytes.Buffer) {
	for _, style := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(layer, `<path class="%s" d="%s"/>`, style, c[style])
	}
}
