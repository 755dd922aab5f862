package history

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const stale = "stale"

var tables = []*yang.Table{
	yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink](), yang.TableFor[*yang.PoolEntity](),
}

// A subject is a node, a link or a grant, in some state. The state of one that
// does not exist is empty.
type subject struct {
	identity
	State    string `json:"state,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Label    string `json:"label"`
	Node     string `json:"node,omitempty"`
	NodeName string `json:"node-name,omitempty"`
	Peer     string `json:"peer,omitempty"`
	PeerName string `json:"peer-name,omitempty"`

	// Unheard marks a node that is stale only because its whole domain or subnet is.
	Unheard bool `json:"unheard,omitempty"`
}

type identity struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

var kinds = map[string]yang.ChangeKind{"node": yang.ChangeKindNode, "link": yang.ChangeKindLink, "grant": yang.ChangeKindGrant}

// stateOf is all that decides whether a change to a row is history. Load is not.
func stateOf(row yang.Row) string {
	switch row := row.(type) {
	case *yang.TopologyNode:
		if row.GetStale() {
			return stale
		} else if row.State == 0 {
			return "present"
		}
		return nameOf(row, "state")
	case *yang.TopologyLink:
		return "up"
	case *yang.PoolEntity:
		if row.GetHost() != "" {
			return fmt.Sprintf("%s for %s (%s)", nameOf(row, "state"), row.GetHost(), row.GetRequest())
		}
	}
	return ""
}

// nameOf returns an enumeration's name, without ygot's reflection.
func nameOf(row yang.Row, leaf string) string {
	column := yang.TableOf(row).Column(leaf)
	v, _ := column.Get(row)
	return column.Format(v)
}

// A labeller names the nodes of a snapshot, and seeks each only once.
type labeller struct {
	snapshot *mib.Snapshot
	labels   map[string]string
}

func (l labeller) label(id string) string {
	if l.labels[id] == "" {
		l.labels[id] = cmp.Or(mib.Get(l.snapshot, &yang.TopologyNode{Id: new(id)}).GetName(), id)
	}
	return l.labels[id]
}

func (l labeller) describe(row yang.Row) subject {
	described := subject{State: stateOf(row)}
	switch row := row.(type) {
	case *yang.TopologyNode:
		described.identity, described.Reason = identity{Kind: "node", ID: row.GetId()}, row.GetReason()
		label := cmp.Or(row.GetName(), row.GetId())
		described.Node = row.GetId()
		described.NodeName = label
		described.Label = label
		l.labels[row.GetId()] = label
	case *yang.TopologyLink:
		a, b := l.label(row.GetANode()), l.label(row.GetBNode())
		described.identity = identity{Kind: "link", ID: row.GetId()}
		described.Node, described.NodeName, described.Peer, described.PeerName = row.GetANode(), a, row.GetBNode(), b
		described.Label = fmt.Sprintf("%s:%s -- %s:%s", a, row.GetAPort(), b, row.GetBPort())
	case *yang.PoolEntity:
		described.identity, described.Reason = identity{Kind: "grant", ID: row.GetGuid()}, row.GetReason()
		described.NodeName, described.PeerName = row.GetHost(), row.GetNode()
		described.Label = fmt.Sprintf("%s/%s/%s", row.GetNode(), row.GetDevice(), row.GetName())
	}
	return described
}

// transitions yields each subject whose state differs, as it now is, and its old state.
func transitions(d mib.Delta) iter.Seq2[subject, string] {
	return func(yield func(subject, string) bool) {
		past := labeller{snapshot: d.Before, labels: map[string]string{}}
		present := labeller{snapshot: d.After, labels: map[string]string{}}
		silences := silencesIn(d)

		for _, table := range tables {
			for before, after := range d.Rows(table) {
				was, is := stateOf(before), stateOf(after)
				if was == is {
					continue
				}

				from, row := present, after
				if is == "" {
					from, row = past, before
				}
				now := from.describe(row)
				now.State = is
				if node, isNode := row.(*yang.TopologyNode); isNode && is == stale {
					now.Unheard = silences[node.GetStaleSince()]
				}
				if !yield(now, was) {
					return
				}
			}
		}
	}
}

// silencesIn returns the times at which targets fell silent that speak for many nodes, and are none.
func silencesIn(d mib.Delta) map[uint32]bool {
	silences := map[uint32]bool{}
	for before, after := range mib.Changes[*yang.TopologyTarget](d) {
		if after != nil && after.Node == nil && before.GetState() == yang.TargetStateFresh && after.State != yang.TargetStateFresh {
			silences[after.GetSince()] = true
		}
	}
	return silences
}

// An entry is a change in the log.
type entry struct {
	Sequence uint32 `json:"sequence,omitempty"` // Zero for a line that only records a state.
	Time     uint32 `json:"time,omitempty"`
	Was      string `json:"was,omitempty"`
	subject
}

func (e entry) row() *yang.TopologyChange {
	event, detail := yang.ChangeEventChanged, e.Was+" -> "+e.State
	if e.Was == "" {
		event, detail = yang.ChangeEventAdded, e.State
	} else if e.State == "" {
		event, detail = yang.ChangeEventRemoved, "was "+e.Was
	}
	if e.Reason != "" && e.State != "" && e.State != stale {
		detail += ": " + e.Reason
	}

	down := func(state string) bool { return state == "" || state == stale || state == "fault" }
	return &yang.TopologyChange{
		Sequence: new(e.Sequence), Time: yang.NumberLeaf(e.Time), Kind: kinds[e.Kind], Event: event,
		Id: leaf(e.ID), Subject: leaf(e.Label), Detail: leaf(detail),
		Flap: yang.FlagLeaf(kinds[e.Kind] != yang.ChangeKindGrant && down(e.State) && !down(e.Was) && !e.Unheard),
		Node: leaf(e.Node), NodeName: leaf(e.NodeName), Peer: leaf(e.Peer), PeerName: leaf(e.PeerName),
	}
}

func leaf(s string) *string {
	if s == "" {
		return nil
	}
	return yang.TextLeaf(text.Truncate(text.Clean(s), yang.MaxText))
}
