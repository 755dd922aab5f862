package dashboard

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// changes lists the newest entries of the history, of one node if an ID is given.
// A wide list has a column for each part of an entry.
func (r reader) changes(id string, limit int, wide bool) *section {
	s := &section{Title: "Recent changes", Empty: "None yet.", limit: limit}
	if wide {
		s.Head, s.Note = []string{"When", "Change", "Node", "Detail"}, "'rackvane history' filters the whole log by time and node."
	}
	for _, c := range slices.Backward(slices.Collect(mib.All[*yang.TopologyChange](r.snapshot))) {
		if id != "" && c.GetNode() != id && c.GetPeer() != id {
			continue
		}
		if len(s.Rows) == limit {
			break
		}
		event, node := eventCell(c), r.nodeCell(c.GetNode(), c.GetNodeName())
		if wide {
			s.add(moment(c.GetTime()), event, node, plain(describeChange(c)))
		} else {
			node.Chips = []cell{event}
			s.add(node.above(describeChange(c)), moment(c.GetTime()))
		}
	}
	return s
}

func eventCell(c *yang.TopologyChange) cell {
	return cell{Text: strings.ReplaceAll(c.Event.String(), "-", " "), Class: neutral}
}

func describeChange(c *yang.TopologyChange) string {
	return join(c.GetSubject(), c.GetPeerName(), c.GetDetail())
}
