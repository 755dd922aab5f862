package drawing

import (
	"fmt"
	"math"
	"slices"
)

// route returns the path from one card to another: down from the upper, or in an
// arch between equals.
func route(a, b rect) string {
	if a.y > b.y {
		a, b = b, a
	}
	if a.y == b.y {
		return fmt.Sprintf("M%d %dC%[1]d %[3]d %[4]d %[3]d %[4]d %[2]d", a.centre(), a.y, peakOf(a, b), b.centre())
	}
	middle := (a.bottom() + b.y) / 2
	return fmt.Sprintf("M%d %dC%[1]d %[3]d %[4]d %[3]d %[4]d %[5]d", a.centre(), a.bottom(), middle, b.centre(), b.y)
}

func peakOf(a, b rect) int { return a.y - min(20+abs(a.x-b.x)/12, 62) }

func abs(n int) int { return max(n, -n) }

type point struct{ x, y int }

// tracks is the number of cables that run side by side in a domain's margin.
const tracks = 3

// routeAround returns a path that avoids other cards. Where an arch would not, it
// runs between the rows of cards to a domain's margin, and along that.
func (c *canvas) routeAround(a, b rect) string {
	if a.y == b.y && c.cardsBetween(point{x: a.centre(), y: a.y}, point{x: b.centre(), y: peakOf(a, b)}) == 0 {
		return route(a, b)
	}

	track := c.detours % tracks
	c.detours++

	var best []point
	least := math.MaxInt
	for _, domain := range c.domainAt {
		inset := 3 * (1 + track)
		for _, x := range []int{domain.x + inset, domain.right() - inset} {
			out, back := c.wayToMargin(a, x, track), c.wayToMargin(b, x, track)
			slices.Reverse(back)
			way := slices.Concat(out, back)
			if cost := c.costOf(way); cost < least {
				best, least = way, cost
			}
		}
	}

	path := fmt.Sprintf("M%d %d", best[0].x, best[0].y)
	for _, p := range best[1:] {
		path += fmt.Sprintf("L%d %d", p.x, p.y)
	}
	return path
}

// isObstructed reports whether route might lead behind a card.
func (c *canvas) isObstructed(a, b rect) bool {
	if a.y > b.y {
		a, b = b, a
	}
	return c.cardsBetween(point{x: a.centre(), y: a.bottom()}, point{x: b.centre(), y: b.y}) > 0
}

// wayToMargin leaves a card by its top or its bottom, and turns towards x.
func (c *canvas) wayToMargin(card rect, x, track int) []point {
	var best []point
	least := math.MaxInt
	for _, step := range []int{10 + 4*track, cardGap / 2} {
		for _, turn := range [][2]int{{card.y, card.y - step}, {card.bottom(), card.bottom() + step}} {
			way := []point{{x: card.centre(), y: turn[0]}, {x: card.centre(), y: turn[1]}, {x: x, y: turn[1]}}
			if hidden := c.cardsOn(way); hidden < least {
				best, least = way, hidden
			}
		}
	}
	return best
}

// costOf prefers any length to a card in the way.
func (c *canvas) costOf(way []point) int {
	cost := c.cardsOn(way) * 1_000_000
	for i, p := range way[1:] {
		cost += abs(p.x-way[i].x) + abs(p.y-way[i].y)
	}
	return cost
}

func (c *canvas) cardsOn(way []point) (cards int) {
	for i, p := range way[1:] {
		cards += c.cardsBetween(way[i], p)
	}
	return cards
}

// cardsBetween counts the cards that reach into the rectangle between two corners.
func (c *canvas) cardsBetween(p, q point) (cards int) {
	for _, card := range c.at {
		if card.x < max(p.x, q.x) && min(p.x, q.x) < card.right() && card.y < max(p.y, q.y) && min(p.y, q.y) < card.bottom() {
			cards++
		}
	}
	return cards
}
