package findings

import (
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var findingTable = yang.TableFor[*yang.TopologyFinding]()

// A tally counts the rows of /topology/finding.
type tally struct{ critical, warning, muted uint32 }

// counter returns the figure in which a row counts.
func (t *tally) counter(row *yang.TopologyFinding) *uint32 {
	switch {
	case row.GetMuted():
		return &t.muted
	case row.Severity == yang.SeverityCritical:
		return &t.critical
	}
	return &t.warning
}

// publish writes the rows of the entries that have changed.
func (t *tally) publish(txn *mib.Txn, changed entrySet) {
	for e := range changed {
		finding, effect := &yang.TopologyFinding{Id: &e.ID}, &yang.TopologyEffect{Id: &e.ID}
		if old, shown := txn.Row(findingTable, mib.KeyOf(finding)).(*yang.TopologyFinding); shown {
			*t.counter(old)--
		}

		switch {
		case !e.stands:
			txn.Delete(finding)
			txn.Delete(effect)
		case e.cause != nil || e.Cause != "":
			txn.Delete(finding)
			txn.Put(e.effectRow())
		default:
			row := e.findingRow()
			*t.counter(row)++
			txn.Put(row)
			txn.Delete(effect)
		}
	}

	txn.Put(&yang.TopologyHealth{Critical: new(t.critical), Warning: new(t.warning), Muted: new(t.muted)})
}

// leaf returns text that fits a column of the findings, or nil for none.
func leaf(column, text string) *string { return yang.Optional(findingTable.Column(column).Fit(text)) }

func (e *entry) findingRow() *yang.TopologyFinding {
	since := e.Since
	if since.IsZero() {
		since = e.seen
	}

	hides, effects := e.Hides, e.Effects
	if hides == 0 {
		hides, effects = e.countEffects()
	}

	return &yang.TopologyFinding{
		Id:         new(e.ID),
		Kind:       leaf("kind", e.Kind),
		Severity:   e.Severity,
		Subject:    leaf("subject", e.Subject),
		Evidence:   leaf("evidence", e.Evidence),
		Remedy:     leaf("remedy", e.Remedy),
		Since:      new(uint32(max(since.Unix(), 0))),
		Domain:     leaf("domain", e.Domain),
		Node:       leaf("node", e.Near.Node),
		NodeName:   leaf("node-name", e.Near.Name),
		Port:       leaf("port", e.Near.Port),
		Peer:       leaf("peer", e.Far.Node),
		PeerName:   leaf("peer-name", e.Far.Name),
		PeerPort:   leaf("peer-port", e.Far.Port),
		Link:       leaf("link", e.Link),
		Own:        new(e.Own),
		Muted:      new(e.Muted),
		Controller: leaf("controller", e.Controller),
		Hides:      yang.Optional(hides),
		Effects:    leaf("effects", effects),
	}
}

func (e *entry) countEffects() (sum uint32, byKind string) {
	var texts []string
	for _, kind := range slices.SortedFunc(maps.Keys(e.effects), health.CompareKinds) {
		effects := e.effects[kind]
		sum += uint32(len(effects))
		texts = append(texts, health.DescribeEffects(kind, len(effects), effects.subjects))
	}
	return sum, strings.Join(texts, ", ")
}

func (e *entry) effectRow() *yang.TopologyEffect {
	finding, effect := e.findingRow(), &yang.TopologyEffect{Cause: new(e.Cause)}
	if e.cause != nil {
		effect.Cause = new(e.cause.ID)
	}

	for _, column := range findingTable.Columns {
		same := yang.TableOf(effect).Column(column.Name)
		if value, present := column.Get(finding); present && same != nil {
			same.Set(effect, value)
		}
	}
	return effect
}
