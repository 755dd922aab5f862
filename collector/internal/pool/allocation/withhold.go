package allocation

import (
	"fmt"
	"strings"
)

// A Withholding is why a lender that answers gets no new grants. It has no bearing
// on those that it has. The zero value is none.
type Withholding uint8

// The reasons for withholding.
const (
	InMaintenance Withholding = iota + 1
	CutOff
	NotOffered
)

func (w Withholding) String() string {
	return [...]string{
		InMaintenance: "is in maintenance",
		CutOff:        "is cut off",
		NotOffered:    "has compute.offer: false",
	}[w]
}

// withheldFrom says which free entities a demand cannot have because of their
// lenders, as a clause to follow another, or returns "".
func (s stock) withheldFrom(d *demand) string {
	var clauses strings.Builder
	for why := InMaintenance; why <= NotOffered; why++ {
		free, lenders := freeAndLenders(s.classesFor(d, why))
		switch len(lenders) {
		case 1:
			fmt.Fprintf(&clauses, "; %d withheld, since lender %s %s", free, lenders[0].Name, why)
		case 2:
			fmt.Fprintf(&clauses, "; %d withheld by several lenders, such as %s, which %s", free, lenders[0].Name, why)
		}
	}
	return clauses.String()
}

// freeAndLenders counts the free entities of some classes, and names up to two of their lenders.
func freeAndLenders(classes []*class) (free int, lenders []*agent) {
	for _, c := range classes {
		free += c.free
		for list := range c.emptiestFirst {
			if len(lenders) == 2 {
				break
			}
			if len(lenders) == 0 || lenders[0] != list.owner {
				lenders = append(lenders, list.owner)
			}
		}
	}
	return free, lenders
}
