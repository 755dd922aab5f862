package health

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// A Finding is one thing that a rule has found. Whether it shows is decided later,
// by its time and by the others.
type Finding struct {
	// key tells apart the findings of one kind. It does not change while the trouble lasts.
	key string

	Subject, Evidence string
	// Near is the node that it is about, if any, and Far the other end of its cable.
	Near, Far End
	Link      string
	// Domain is that of the near node, or else the server's, unless the rule states one.
	Domain string

	// Since is when it began, if the evidence tells.
	Since time.Time
	// It shows once it has lasted for Wait, and never before NotBefore.
	Wait      time.Duration
	NotBefore time.Time

	// Covers are the sites at which it explains other findings. Within are those at
	// which others may explain it, beside its ends.
	Covers, Within []Site

	Verdict
}

// A Verdict is what the catalogue and the world add to a rule's finding.
type Verdict struct {
	ID       string
	Kind     string
	Severity yang.Severity
	Remedy   string
	HiddenBy []string
	Own      bool
	Muted    bool
	// Void is true while it must not show at all.
	Void bool
	// Of several findings with one ID, that of the lowest Rank shows.
	Rank int
	// Controller is the ID of the controller that found it, if one did.
	Controller string

	// Of a domain's finding: what hides it there, or else what it hides.
	Cause   string
	Hides   uint32
	Effects string
}

// An End is a node, or one of its ports. A rule may give the node by ID or by name.
type End struct{ Node, Name, Port string }

func (e End) String() string {
	if e.Port == "" {
		return cmp.Or(e.Name, e.Node)
	}
	return cmp.Or(e.Name, e.Node) + ":" + e.Port
}

func (e End) site() Site { return Site{node: e.Node, port: e.Port} }

// A Site is a place where a cause and its effects meet: a node, a port, or something else.
type Site struct{ node, port, other string }

func nodeSite(id string) Site        { return Site{node: id} }
func uplinksSite(id string) Site     { return Site{node: id, other: "uplinks"} }
func targetSite(address string) Site { return Site{other: "target " + address} }
func nameSite(stem string) Site      { return Site{other: "name " + stem} }

// startSite holds what depends on whether the start is over.
var startSite = Site{other: "start"}

// aboutNode returns a finding that covers a node.
func aboutNode(node End, format string, args ...any) *Finding {
	return &Finding{
		key:      node.Node,
		Subject:  node.String(),
		Evidence: fmt.Sprintf(format, args...),
		Near:     node,
		Covers:   []Site{nodeSite(node.Node)},
	}
}

// aboutPort returns a finding that covers a port.
func aboutPort(port End, format string, args ...any) *Finding {
	return &Finding{
		key:      port.Node + "\x00" + port.Port,
		Subject:  port.String(),
		Evidence: fmt.Sprintf(format, args...),
		Near:     port,
		Covers:   []Site{port.site()},
	}
}

// aboutCable returns a finding that covers both ports of a cable.
func aboutCable(link string, near, far End, format string, args ...any) *Finding {
	return &Finding{
		key:      link,
		Subject:  near.String() + " -- " + far.String(),
		Evidence: fmt.Sprintf(format, args...),
		Near:     near,
		Far:      far,
		Link:     link,
		Covers:   []Site{near.site(), far.site()},
	}
}

// about returns a finding of something that is no part of the fabric. The key need
// only be unique in the domain.
func (s Server) about(key, subject, evidence string) *Finding {
	return &Finding{key: s.Domain + "\x00" + key, Subject: subject, Evidence: evidence}
}

// of gives a finding what its kind declares.
func (f *Finding) of(r boundRule) *Finding {
	f.Wait += r.kind.Wait
	f.Verdict = Verdict{
		ID:       text.Digest(r.kind.Name, f.key),
		Kind:     r.kind.Name,
		Severity: r.kind.Severity,
		Remedy:   r.kind.Remedy,
		HiddenBy: r.kind.HiddenBy,
		Own:      r.kind.Own,
		Rank:     r.rank,
	}
	return f
}

// DescribeEffects words those of one kind, for their cause.
func DescribeEffects(kind string, count int, subjects iter.Seq[string]) string {
	if known := KindOf(kind); known != nil && known.Named {
		return fmt.Sprintf("%d %s of %s", count, kind, listed(slices.Collect(subjects)))
	}
	return fmt.Sprintf("%d %s", count, kind)
}

// timeOf returns the time of a timestamp, or zero for an absent one.
func timeOf(timestamp uint32) time.Time {
	if timestamp == 0 {
		return time.Time{}
	}
	return time.Unix(int64(timestamp), 0)
}

// mostListed bounds a list in a finding's text.
const mostListed = 8

// listed joins some texts in their natural order, each once, and counts those beyond a few.
func listed(texts []string) string {
	texts = slices.Compact(slices.SortedFunc(slices.Values(texts), text.CompareNatural))
	if len(texts) > mostListed {
		return fmt.Sprintf("%s and %d more", strings.Join(texts[:mostListed], ", "), len(texts)-mostListed)
	}
	return strings.Join(texts, ", ")
}

func speedText(megabits uint32) string {
	if megabits < 1000 {
		return fmt.Sprintf("%d Mb/s", megabits)
	}
	return fmt.Sprintf("%g Gb/s", float64(megabits)/1000)
}
