package portname

import "slices"

// Find returns the one port of a device that a spelling means, given the further
// spellings of each by its name. The closest fit counts.
func Find(ports map[string][]string, wanted string) (name string, found bool) {
	if _, isName := ports[wanted]; isName {
		return wanted, true
	}

	equal := func(a, b string) bool { return Fold(a) == Fold(b) }
	for _, fits := range []func(a, b string) bool{equal, Same} {
		for _, wanted := range []string{wanted, Physical(wanted)} {
			var byName, bySpelling []string
			for name, spellings := range ports {
				if fits(name, wanted) {
					byName = append(byName, name)
				}
				if slices.ContainsFunc(spellings, func(spelling string) bool { return fits(spelling, wanted) }) {
					bySpelling = append(bySpelling, name)
				}
			}

			switch {
			case len(byName) == 1:
				return byName[0], true
			case len(byName) == 0 && len(bySpelling) == 1:
				return bySpelling[0], true
			}
		}
	}
	return "", false
}
