package portname

import "slices"

// Find is Index.Find for a single spelling.
func Find(ports map[string][]string, wanted string) (name string, found bool) {
	return NewIndex(ports).Find(wanted)
}

// An Index finds the ports of one device. It is for one goroutine.
type Index struct {
	ports map[string][]string
	// folded and placed have the ports by the Fold and by the position of each of their
	// spellings. They are nil until a spelling is asked for that is no port's name.
	folded, placed map[string][]spelling
}

// A spelling is one of a port's names.
type spelling struct{ text, port string }

// NewIndex takes the further spellings of each port, by its name.
func NewIndex(ports map[string][]string) *Index { return &Index{ports: ports} }

// Find returns the one port that a spelling means. The closest fit counts, and of equal fits a port's own name.
func (x *Index) Find(wanted string) (name string, found bool) {
	if _, isName := x.ports[wanted]; isName {
		return wanted, true
	}

	x.file()
	for _, fitting := range []func(string) []spelling{x.equal, x.same} {
		for _, wanted := range []string{wanted, Physical(wanted)} {
			if ports := portsOf(fitting(wanted)); len(ports) == 1 {
				return ports[0], true
			}
		}
	}
	return "", false
}

func (x *Index) file() {
	if x.folded != nil {
		return
	}

	x.folded, x.placed = map[string][]spelling{}, map[string][]spelling{}
	for port, further := range x.ports {
		for _, text := range append([]string{port}, further...) {
			s, folded := spelling{text: text, port: port}, Fold(text)
			_, position := Split(text)
			x.folded[folded], x.placed[position] = append(x.folded[folded], s), append(x.placed[position], s)
		}
	}
}

func (x *Index) equal(wanted string) []spelling { return x.folded[Fold(wanted)] }

func (x *Index) same(wanted string) []spelling {
	_, position := Split(wanted)
	return slices.DeleteFunc(slices.Clone(x.placed[position]), func(s spelling) bool { return !Same(s.text, wanted) })
}

// portsOf returns those whose own names are among some spellings, or failing that all, each once.
func portsOf(spellings []spelling) []string {
	var named, others []string
	for _, s := range spellings {
		if s.text == s.port {
			named = append(named, s.port)
		} else {
			others = append(others, s.port)
		}
	}

	if named == nil {
		named = others
	}
	slices.Sort(named)
	return slices.Compact(named)
}
