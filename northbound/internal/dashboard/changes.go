package dashboard

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/yang"
)

// How a list of changes is laid out.
type layout int

const (
	narrow layout = iota // For the side panel.
	wide                 // With a column for each part of an entry.
)

// changes lists the newest entries of the history, of one node if an ID is given.
func (r reader) changes(id string, limit int, in layout) *section {
	s := &section{Title: "Recent changes", Empty: "None yet.", limit: limit}
	if limit == maxRows {
		s.Note = "'rackvane history' filters the whole log by time and node."
	}

	changes, _ := answer.Changes(r.snapshot, api.History{Node: id}) // A node that is not known has none.
	for _, c := range slices.Backward(changes[max(0, len(changes)-limit):]) {
		subject := r.subjectCell(c)
		if in == wide {
			s.add(moment(c.GetTime()), eventCell(c), subject, plain(c.GetDetail()))
		} else {
			s.add(eventCell(c), subject.above(c.GetDetail()), moment(c.GetTime()))
		}
	}
	return s
}

func (r reader) subjectCell(c *yang.TopologyChange) cell {
	return cell{Text: c.GetSubject(), Href: cmp.Or(r.nodeCell(c.GetNode(), "").Href, r.nodeCell(c.GetPeer(), "").Href)}
}

func eventCell(c *yang.TopologyChange) cell {
	sign := map[yang.ChangeEvent]string{yang.ChangeEventAdded: "+ ", yang.ChangeEventRemoved: "− "}[c.Event]
	return cell{Text: sign + c.Kind.String(), Tip: c.Event.String(), Class: neutral}
}
