package health

import (
	"cmp"
	"math"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

// relayedTables are those in which a domain tells what it has found.
var relayedTables = []*yang.Table{yang.TableFor[*yang.TopologyFinding](), yang.TableFor[*yang.TopologyEffect]()}

var (
	// hearsay are the kinds that a domain may find of a node that it only hears.
	hearsay = []string{Stale, Fault, "lost-switch", "no-way-up", "lost-host", "cut-off", "missing-rail"}
	// losses are those that a controller finds itself at a border.
	losses = []string{"lost-cable", "lost-uplink", "lost-management-cable"}
)

// The ranks of a domain's findings. While it answers, they outrank a controller's own.
const (
	rankRelayed       = -2
	rankRelayedEffect = -1
	rankSilent        = math.MaxInt
)

// A Row is a row of /topology/finding or of /topology/effect.
type Row interface {
	yang.Row
	GetId() string
	GetKind() string
	GetSeverity() yang.Severity
	GetSubject() string
	GetEvidence() string
	GetRemedy() string
	GetSince() uint32
	GetDomain() string
	GetNode() string
	GetNodeName() string
	GetPort() string
	GetPeer() string
	GetPeerName() string
	GetPeerPort() string
	GetLink() string
	GetOwn() bool
	GetMuted() bool
	GetController() string
}

// relay returns a domain's finding as a controller's. It is not judged again, but
// the domain's silence hides it.
func (w *World) relay(domain *Target, row Row) *Finding {
	f := &Finding{
		Subject:  row.GetSubject(),
		Evidence: row.GetEvidence(),
		Near:     End{Node: row.GetNode(), Name: row.GetNodeName(), Port: row.GetPort()},
		Far:      End{Node: row.GetPeer(), Name: row.GetPeerName(), Port: row.GetPeerPort()},
		Link:     row.GetLink(),
		Domain:   row.GetDomain(),
		Since:    timeOf(row.GetSince()),
		Verdict: Verdict{
			ID:         row.GetId(),
			Kind:       row.GetKind(),
			Severity:   cmp.Or(row.GetSeverity(), yang.SeverityWarning),
			Remedy:     row.GetRemedy(),
			Own:        row.GetOwn(),
			Muted:      row.GetMuted(),
			Rank:       rankRelayed,
			Controller: row.GetController(),
		},
	}
	if f.Domain == "" && f.Controller == "" {
		f.Domain = domain.row.GetName()
	}

	switch row := row.(type) {
	case *yang.TopologyFinding:
		f.Hides, f.Effects = row.GetHides(), row.GetEffects()
	case *yang.TopologyEffect:
		f.Cause, f.Rank = row.GetCause(), rankRelayedEffect
	}

	// These explain what the controller finds at the border.
	switch {
	case f.Near.Node == "":
	case f.Kind == "no-way-up":
		f.Covers = []Site{uplinksSite(f.Near.Node)}
	case f.Kind == FailedTarget, f.Kind == "lost-switch", f.Kind == "lost-host":
		f.Covers = []Site{nodeSite(f.Near.Node)}
	}

	if !domain.answers() {
		f.Covers = nil
		f.HiddenBy, f.Within = []string{FailedTarget}, []Site{targetSite(domain.address)}
		f.Cause, f.Hides, f.Effects, f.Rank = "", 0, "", rankSilent
	}
	f.Void = w.knowsBetter(f)
	return f
}

// silentDomains returns the sites of a controller's targets that told of a node, and have failed.
func (w *World) silentDomains(n *Node) (sites []Site) {
	if w.Controller == "" || !n.live.GetStale() {
		return nil
	}

	for _, t := range w.silentSources(n) {
		sites = append(sites, targetSite(t.address))
	}
	return sites
}

// knowsBetter reports whether a domain's finding is about what lies beyond its border,
// of which it sees only a part, and the controller or another domain sees the whole.
func (w *World) knowsBetter(f *Finding) bool {
	near, far := w.nodes[f.Near.Node], w.nodes[f.Far.Node]
	switch {
	case near == nil || f.Controller != "":
		return false
	case far == nil:
		isElsewhere := near.row.GetSource() == yang.NodeSourceSelf && near.row.GetDomain() != f.Domain
		return isElsewhere && slices.Contains(hearsay, f.Kind)
	}

	return slices.Contains(losses, f.Kind) && slices.ContainsFunc(near.cables, func(c *Cable) bool {
		return c.lost != nil && c.far(near) == far && c.crossesDomains()
	})
}
