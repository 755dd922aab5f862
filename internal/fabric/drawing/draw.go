package drawing

import (
	"bytes"
	"cmp"
	_ "embed" // For the style sheet.
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// Style is the style sheet that a page must give its drawings.
//
//go:embed drawing.css
var Style string

// The widths that a drawing can be asked to fit.
const (
	MinWidth     = 320
	DefaultWidth = 1200
	MaxWidth     = 4000
)

// The sizes past which less is drawn, in nodes.
const (
	maxCards = 150    // Leaf groups collapse to tiles, with a cell for each node.
	maxCells = 25_000 // A tile is one colour.
)

// Options choose a drawing of a scene.
type Options struct {
	// Open draws this node's leaf group alone, in full.
	Open *fabric.Node
	// Selected is marked, with its cables.
	Selected *fabric.Node
	Class    Class
	// Width is what the layout aims for, in pixels.
	Width int
	// Link makes a drawing for a page. It returns the address that selects a node,
	// or that opens its group. Without it the drawing is a document of its own,
	// with its style sheet and legend.
	Link func(n *fabric.Node, open bool) string
}

// Collapses reports whether the whole fabric is drawn as tiles.
func (s *Scene) Collapses() bool { return len(s.shown) > maxCards }

// A canvas is a drawing in the making, in layers from the back.
type canvas struct {
	*Scene
	Options
	frames, cables, nodes bytes.Buffer

	cardWidth int
	placed    []*fabric.Node
	at        map[*fabric.Node]rect
	trunked   map[*block]bool
	domainAt  []rect // The frames of the domains that are drawn in detail.
	detours   int
}

// Draw returns an SVG element.
func (s *Scene) Draw(o Options) []byte {
	o.Width = min(max(cmp.Or(o.Width, DefaultWidth), MinWidth), MaxWidth)
	c := &canvas{Scene: s, Options: o, at: map[*fabric.Node]rect{}, trunked: map[*block]bool{}}

	var whole box
	switch {
	case len(s.shown) == 0:
		whole = box{w: MinWidth, h: 40, draw: func(at rect) { c.label(at.x, at.y+24, "caption", "No nodes are known yet.") }}
	case o.Open != nil:
		whole = c.detail([]*area{s.around(o.Open)}, o.Width)
	case s.Collapses():
		whole = c.overview()
	default:
		whole = c.detail(s.domains, o.Width*5/4) // Shrinking a little reads better than wrapping.
	}

	if o.Link == nil {
		whole = padded(stack(16, whole, c.legend(max(whole.w, o.Width))), 16, 16, func(at rect) { shape(&c.frames, at, 0, "paper") })
	}
	return c.finish(whole, "The fabric: "+summary(s.shown, o.Class))
}

// Legend returns an SVG element that explains a page's drawings.
func Legend(width int) []byte {
	c := &canvas{Options: Options{Link: func(*fabric.Node, bool) string { return "" }}}
	return c.finish(c.legend(width), "Legend")
}

func (c *canvas) finish(whole box, description string) []byte {
	const margin = 2 // For strokes on the edge.
	whole.draw(rect{x: margin, y: margin, w: whole.w, h: whole.h})
	c.drawCables()

	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" class="fabric" role="group" aria-label="%s" width="%d" height="%d" viewBox="0 0 %[2]d %[3]d">`,
		escape(description), whole.w+2*margin, whole.h+2*margin)
	if c.Link == nil {
		fmt.Fprintf(&out, "\n<style>\n%s</style>", Style)
	}
	fmt.Fprintf(&out, "\n<g>%s</g>\n<g>%s</g>\n<g>%s</g></svg>\n", &c.frames, &c.cables, &c.nodes)
	return out.Bytes()
}

// element wraps what draw writes to the front layer in a tool tip and, on a page, a link.
func (c *canvas) element(n *fabric.Node, open bool, classes, tip string, draw func()) {
	tag, link := "g", ""
	if c.Link != nil {
		tag, link = "a", ` href="`+escape(c.Link(n, open))+`"`
	}
	fmt.Fprintf(&c.nodes, `<%s class="%s"%s><title>%s</title>`, tag, classes, link, escape(tip))
	draw()
	fmt.Fprintf(&c.nodes, "</%s>\n", tag)
}

// frame draws a titled area around a box.
func (c *canvas) frame(class, title, caption string, inner box, top int) box {
	const margin = 12
	inner.w = max(inner.w, 200)
	return padded(inner, top, margin, func(at rect) {
		shape(&c.frames, at, 10, class)
		title = fit(title, (at.w-2*margin)/9)
		room := (at.w - 2*margin - 9*utf8.RuneCountInString(title)) / 6
		fmt.Fprintf(&c.nodes, `<text x="%d" y="%d"><title>%s</title><tspan class="%s-title">%s</tspan><tspan dx="10" class="caption">%s</tspan></text>`,
			at.x+margin, at.y+22, escape(caption), class, escape(title), escape(fitList(caption, room)))
	})
}

func (c *canvas) label(x, y int, class, s string) {
	fmt.Fprintf(&c.nodes, `<text x="%d" y="%d" class="%s">%s</text>`, x, y, class, escape(s))
}

func shape(layer *bytes.Buffer, r rect, radius int, class string) {
	fmt.Fprintf(layer, `<rect x="%d" y="%d" width="%d" height="%d" rx="%d" class="%s"/>`, r.x, r.y, r.w, r.h, radius, class)
}

// escape makes any string inert as XML text or as an attribute's value.
func escape(s string) string { return html.EscapeString(text.Clean(s)) }

// fit cuts the middle out of a text that is too long, since names differ at their ends.
func fit(s string, characters int) string {
	runes := []rune(s)
	if len(runes) <= characters {
		return s
	}
	if characters < 3 {
		return ""
	}
	head := (characters - 1) / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(characters-1-head):])
}

// fitList drops the first parts of a summary until it fits, since trouble comes last.
func fitList(s string, characters int) string {
	for utf8.RuneCountInString(s) > characters && s != "" {
		_, s, _ = strings.Cut(s, " · ")
	}
	return s
}

// tiersOf returns switches by tier, the highest first.
func tiersOf(switches []*fabric.Node) [][]*fabric.Node {
	tiers, byTier := groupBy(switches, func(n *fabric.Node) int { return n.Tier })
	slices.Sort(tiers)
	var rows [][]*fabric.Node
	for _, tier := range slices.Backward(tiers) {
		rows = append(rows, byTier[tier])
	}
	return rows
}

func (c *canvas) legend(width int) box {
	entry := func(words string, markWidth int, mark func(rect)) box {
		return box{w: markWidth + 10 + 6*len(words), h: 16, draw: func(at rect) {
			mark(rect{x: at.x, y: at.y + 2, w: markWidth, h: 12})
			c.label(at.x+markWidth+6, at.y+12, "caption", words)
		}}
	}

	swatch := func(look, words string) box {
		return entry(words, 12, func(at rect) {
			var marks cells
			marks.add(at, look)
			marks.write(&c.nodes)
		})
	}

	badge := func(g grade, words string) box {
		return entry(words, 18, func(at rect) { c.drawBadge(at.centre(), at.y+6, g) })
	}

	line := func(class, words string) box {
		return entry(words, 22, func(at rect) {
			fmt.Fprintf(&c.nodes, `<path class="cable %s" d="M%d %dh%d"/>`, class, at.x, at.y+6, at.w)
		})
	}

	scale := entry("all free", 30+16*len(shades), func(at rect) {
		c.label(at.x, at.y+10, "caption", "busy")
		for i, shade := range shades {
			shape(&c.nodes, rect{x: at.x + 32 + 16*i, y: at.y, w: 15, h: at.h}, 2, shade)
		}
	})

	return flow([]box{
		scale, swatch("none", "not on offer"), swatch("fault", "fault"), swatch("stale", "stale"), swatch("switch", "switch"),
		badge(critical, "critical"), badge(warning, "warning"), badge(muted, "muted"),
		line("lost", "lost"), line("cross", "cross-domain"), line("listed", "listed"), line("old", "stale"),
		entry("simulated", 18, func(at rect) { c.label(at.right(), at.y+10, "tag", "SIM") }),
	}, width, 10)
}
