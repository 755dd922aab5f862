package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The rules of this file find what is not known, and why.

// label names the server in a finding about itself.
func (s Server) label() string {
	if s.Controller != "" {
		return "the controller"
	}
	return cmp.Or(s.Domain, "this domain")
}

func starting(w *World) *Finding {
	if w.inspected != nil {
		return nil
	}

	evidence := "the fabric has not been judged yet"
	switch unread := len(w.unread); {
	case unread > mostListed:
		evidence = fmt.Sprintf("%d targets are not yet read", unread)
	case unread > 0:
		var labels []string
		for t := range w.unread {
			labels = append(labels, t.label())
		}
		evidence = "not yet read: " + listed(labels)
	}

	f := w.about(w.Controller, w.label(), evidence)
	f.Covers = []Site{startSite}
	return f
}

func nothingToRead(w *World) *Finding {
	switch targets := w.own.Len(yang.TableFor[*yang.TopologyTarget]()); {
	case targets == 0:
		return w.about(w.Controller, w.label(), "it has no target")
	case len(w.unread)+len(w.failed) == 0 && len(w.nodes) == 0 && w.Controller == "":
		return w.about(w.Controller, w.label(), "no target tells of any node")
	}
	return nil
}

// aboutTarget returns a finding that covers a target, and its node unless that answers elsewhere.
func (w *World) aboutTarget(t *Target, evidence string) *Finding {
	f := w.about(t.address, t.label(), evidence)
	f.Covers = []Site{targetSite(t.address)}

	if t.node != nil {
		f.Near = t.node.end("")
		if !t.node.answers() {
			f.Covers = append(f.Covers, nodeSite(t.node.id))
		}
	}
	if w.Controller != "" {
		f.Domain = t.row.GetName()
	}
	return f
}

func unreadTarget(w *World, t *Target) *Finding {
	if !t.is(yang.TargetStateConnecting) {
		return nil
	}

	f := w.aboutTarget(t, "not yet read")
	f.Since, f.Within = timeOf(t.row.GetSince()), []Site{startSite}
	return f
}

func failedTarget(w *World, t *Target) *Finding {
	if !t.is(yang.TargetStateFailed) {
		return nil
	}

	reason := strings.TrimPrefix(t.row.GetReason(), t.address+": ")
	f := w.aboutTarget(t, strings.ReplaceAll(reason, t.address, "the target"))
	f.Since = timeOf(t.row.GetSince())
	if remembered := timeOf(t.built.GetSilentSince()); !remembered.IsZero() && remembered.Before(f.Since) {
		f.Since = remembered
	}
	return f
}

func unusableTargetsFile(w *World, file *yang.TopologyTargetFile) *Finding {
	if file.Reason == nil {
		return nil
	}
	return w.about(w.Controller, w.label(), file.GetPath()+": "+file.GetReason())
}

func outdatedDomain(w *World, t *Target) *Finding {
	if w.Controller == "" || !t.answers() || mib.Only[*yang.TopologyHealth](t.tree) != nil {
		return nil
	}

	f := w.about(t.address, t.label(), "it tells no findings, so what is wrong there is not known")
	if domains := slices.Collect(mib.All[*yang.TopologyDomain](t.tree)); len(domains) == 1 {
		f.Domain = domains[0].GetName()
	}
	return f
}

func staleNode(w *World, n *Node) *Finding {
	if !n.live.GetStale() {
		return nil
	}

	silent := w.silentSources(n)
	if len(silent) == 0 && w.Controller != "" {
		return nil // Its domain says why.
	}

	f := aboutNode(n.end(""), "what told of it is silent")
	f.Since = timeOf(n.live.GetStaleSince())

	var labels []string
	for _, t := range silent {
		labels = append(labels, t.label())
		f.Within = append(f.Within, targetSite(t.address))
	}
	if labels != nil {
		f.Evidence = "no answer from " + listed(labels)
	}
	return f
}

// silentSources returns the targets that have told of a node, and no longer answer.
func (w *World) silentSources(n *Node) (silent []*Target) {
	if w.Controller != "" {
		return slices.DeleteFunc(sortedTargets(w.failed), func(t *Target) bool {
			return mib.Get(t.tree, &yang.TopologyNode{Id: &n.id}) == nil
		})
	}

	sources := slices.Clone(n.targets)
	switch egress := w.nodes[n.live.GetMemberOf()]; {
	case len(sources) > 0:
	case egress != nil:
		sources = slices.Clone(egress.targets)
	case n.live.Source == yang.NodeSourceNeighbor:
		for _, c := range n.cables {
			sources = append(sources, c.far(n).targets...)
		}
	}
	return append(slices.DeleteFunc(sources, (*Target).answers), w.sweepersOf(n)...)
}

// memberPatience lets an agent that has just started reach its members.
const memberPatience = 15 * time.Second

func uncountedMember(w *World, t *Target, member *yang.ComputeMember) *Finding {
	if !member.GetStale() {
		return nil
	}

	evidence := fmt.Sprintf("%s does not count it: %s", t.end(""), member.GetReason())
	if member.StaleSince == nil {
		f := w.about(t.address+" "+member.GetAddress(), "member "+member.GetAddress(), evidence)
		f.Near, f.Wait = t.end(""), memberPatience
		return f
	}

	f := aboutNode(End{Node: member.GetChassisId(), Name: member.GetName()}, "%s", evidence)
	f.Since = timeOf(member.GetStaleSince())
	return f
}

func silentLLDP(_ *World, t *Target, local *yang.ComputeLocal) *Finding {
	if local.GetLldpProblem() == "" || t.node == nil {
		return nil
	}
	return aboutNode(t.end(""), "%s", local.GetLldpProblem())
}

// An identity is who an agent says that it is.
type identity struct{ chassis, name, guid string }

func identityOf(tree *mib.Snapshot) identity {
	local := mib.Only[*yang.ComputeLocal](tree)
	if local.GetState() == 0 {
		return identity{} // Switches may share an ID, which is not the operator's to choose.
	}
	return identity{chassis: local.GetChassisId(), name: local.GetName(), guid: mib.Only[*yang.PoolLocal](tree).GetGuid()}
}

// differs reports whether two agents are surely not one that is read twice.
func (i identity) differs(other identity) bool {
	return (i.name != other.name && !names.Same(i.name, other.name)) || (i.guid != "" && other.guid != "" && i.guid != other.guid)
}

func sharedChassisID(w *World, t *Target) *Finding {
	own := identityOf(t.tree)
	sharing := slices.DeleteFunc(slices.Clone(w.byChassis[own.chassis]), func(other *Target) bool { return !other.answers() })
	if !t.answers() || !slices.ContainsFunc(sharing, func(other *Target) bool { return own.differs(identityOf(other.tree)) }) {
		return nil
	}

	var agents []string
	for _, agent := range sharing {
		agents = append(agents, identityOf(agent.tree).name+" "+agent.address)
	}

	f := w.about(own.chassis, own.chassis, "it is the chassis ID of "+listed(agents))
	f.Near = slices.MinFunc(sharing, compareTargets).end("")
	return f
}

func unresolvedLinks(w *World, totals *yang.TopologyTotals) *Finding {
	unresolved := totals.GetUnresolvedLinks()
	if unresolved == 0 {
		return nil
	}
	return w.about(w.Controller, "cross-links of "+w.label(), "no node, or several, fit an end of "+text.Counted(unresolved, "link"))
}

// certificateNotice is how long before its end a certificate is a finding.
const certificateNotice = 30 * 24 * time.Hour

func ownCertificate(w *World, row *yang.TlsCertificate) *Finding {
	return endingCertificate(fmt.Sprint(w.Domain, row.GetSubject(), row.GetEnds()), w.label(), row)
}

func targetCertificate(w *World, t *Target, row *yang.TlsCertificate) *Finding {
	f := endingCertificate(w.Domain+" "+t.address, t.label(), row)
	if row.Use == yang.CertificateUseIdentity {
		f.Near = t.end("")
	}
	return f
}

// endingCertificate finds every certificate, for the day on which its notice begins.
// An authority is one finding, however many it vouches for.
func endingCertificate(key, holder string, row *yang.TlsCertificate) *Finding {
	ends := timeOf(row.GetEnds())
	notice := certificateNotice
	if row.Renews != nil { // However short its life, a node has half of what is left to renew in.
		notice = min(notice, ends.Sub(timeOf(row.GetRenews()))/2)
	}

	f := &Finding{
		key:       key,
		Subject:   holder,
		Evidence:  fmt.Sprintf("the certificate %q ends on %s", row.GetSubject(), ends.UTC().Format("2006-01-02 at 15:04 MST")),
		Since:     ends.Add(-notice),
		NotBefore: ends.Add(-notice),
	}

	if row.Use == yang.CertificateUseAuthority {
		f.key, f.Subject = fmt.Sprint(row.GetSubject(), row.GetEnds()), "the authority"
	}
	return f
}

func unstoredMemory(w *World, memory *yang.TopologyMemory) *Finding {
	if memory.Reason == nil {
		return nil
	}
	return w.about(w.Controller, w.label(), memory.GetReason())
}
