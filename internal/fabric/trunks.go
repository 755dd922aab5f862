package fabric

// NoSegment is that of a host, in JoinSwitches.
const NoSegment = -1

// JoinSwitches is Segments for a graph that is shared or borrowed, at the cost of the links between
// switches. It has by Index a number for each switch's segment: the Index of its first switch.
func (f *Fabric) JoinSwitches(counts func(*Link) bool) []int {
	core := f.core()

	// A switch leads to an earlier one of its segment, and the first to itself.
	next := make([]int, len(f.Nodes))
	for i := range next {
		next[i] = i
	}
	first := func(i int) int {
		for next[i] != i {
			next[i] = next[next[i]]
			i = next[i]
		}
		return i
	}

	for _, link := range core.trunks {
		if counts(link) {
			a, b := first(link.A.Index), first(link.B.Index)
			next[max(a, b)] = min(a, b)
		}
	}

	for i, isSwitch := range core.isSwitch {
		if isSwitch {
			next[i] = first(i)
		} else {
			next[i] = NoSegment
		}
	}
	return next
}

// A core is the switches of a graph, and the links between them that carry work.
type core struct {
	isSwitch []bool // By Index.
	trunks   []*Link
}

func (f *Fabric) core() core {
	type key struct{}
	return Derived(f, key{}, func() core {
		c := core{isSwitch: make([]bool, len(f.Nodes))}
		for i, n := range f.Nodes {
			c.isSwitch[i] = n.IsSwitch()
		}

		for _, link := range f.Links {
			if c.isSwitch[link.A.Index] && c.isSwitch[link.B.Index] && link.CarriesWork() {
				c.trunks = append(c.trunks, link)
			}
		}
		return c
	})
}
