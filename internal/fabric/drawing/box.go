package drawing

// A rect is a place in the drawing, in pixels.
type rect struct{ x, y, w, h int }

func (r rect) centre() int { return r.x + r.w/2 }
func (r rect) right() int  { return r.x + r.w }
func (r rect) bottom() int { return r.y + r.h }

// A box is something of a known size that has yet to be given a place. The place
// may be larger than the box asked for.
type box struct {
	w, h int
	draw func(rect)
}

// row sets boxes side by side, each as high as the highest.
func row(boxes []box, gap int) box {
	whole := box{w: -gap}
	for _, b := range boxes {
		whole.w, whole.h = whole.w+gap+b.w, max(whole.h, b.h)
	}
	whole.draw = func(at rect) {
		for _, b := range boxes {
			b.draw(rect{x: at.x, y: at.y, w: b.w, h: whole.h})
			at.x += b.w + gap
		}
	}
	return whole
}

// stack sets boxes one below the other, each as wide as the whole. Empty ones
// take no gap.
func stack(gap int, boxes ...box) box {
	var whole box
	var shown []box
	for _, b := range boxes {
		if b.h > 0 {
			shown = append(shown, b)
			whole.w = max(whole.w, b.w)
			whole.h = whole.h + gap + b.h
		}
	}

	whole.h = max(0, whole.h-gap)
	whole.draw = func(at rect) {
		for _, b := range shown {
			b.draw(rect{x: at.x, y: at.y, w: at.w, h: b.h})
			at.y += b.h + gap
		}
	}
	return whole
}

// lines breaks boxes into rows that fit a width.
func lines(boxes []box, width, gap int) []box {
	var rows []box
	for len(boxes) > 0 {
		n, used := 1, boxes[0].w
		for ; n < len(boxes) && used+gap+boxes[n].w <= width; n++ {
			used += gap + boxes[n].w
		}
		rows = append(rows, row(boxes[:n], gap))
		boxes = boxes[n:]
	}
	return rows
}

// flow sets boxes as words are set, from the left.
func flow(boxes []box, width, gap int) box { return stack(gap, lines(boxes, width, gap)...) }

// centredFlow is flow with each line in the middle.
func centredFlow(boxes []box, width, gap int) box {
	rows := lines(boxes, width, gap)
	for i, line := range rows {
		rows[i].draw = func(at rect) { line.draw(rect{x: at.x + (at.w-line.w)/2, y: at.y, w: line.w, h: at.h}) }
	}
	return stack(gap, rows...)
}

// padded leaves room around a box, which behind draws first.
func padded(inner box, top, margin int, behind func(rect)) box {
	return box{w: inner.w + 2*margin, h: inner.h + top + margin, draw: func(at rect) {
		behind(at)
		inner.draw(rect{x: at.x + margin, y: at.y + top, w: at.w - 2*margin, h: inner.h})
	}}
}

func each[T any](items []T, boxOf func(T) box) []box {
	boxes := make([]box, len(items))
	for i, item := range items {
		boxes[i] = boxOf(item)
	}
	return boxes
}
