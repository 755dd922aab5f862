package dashboard

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// changes lists the newest entries of the history, of one node if an ID is given.
// A wide list has a column for each part of an entry.
func (r reader) changes(id string, limit int, wide bool) *section {
	s := &section{Title: "Recent changes", Empty: "None yet.", limit: limit}
	if wide {
		s.Head, s.Note = []string{"When", "Change", "What", "Detail"}, "'rackvane history' filters the whole log by time and node."
	}
	for _, c := range slices.Backward(slices.Collect(mib.All[*yang.TopologyChange](r.snapshot))) {
		if id != "" && c.GetNode() != id && c.GetPeer() != id {
			continue
		}
		if len(s.Rows) == limit {
			break
		}
		subject := cell{Text: c.GetSubject(), Href: r.nodeCell(c.GetNode(), "").Href}
		if wide {
			s.add(moment(c.GetTime()), eventCell(c), subject, plain(c.GetDetail()))
		} else {
			s.add(eventCell(c), subject.above(c.GetDetail()), moment(c.GetTime()))
		}
	}
	return s
}

func eventCell(c *yang.TopologyChange) cell {
	sign := map[yang.ChangeEvent]string{yang.ChangeEventAdded: "+ ", yang.ChangeEventRemoved: "− "}[c.Event]
	return cell{Text: sign + c.Kind.String(), Tip: c.Event.String(), Class: cmp.Or(when(c.GetFlap(), bad), neutral)}
}
