package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// resolve puts IDs in place of the names in an address. A name that several nodes have is searched for.
func (e *edition) resolve(q query) query {
	switch named := e.known.Directory().Matches(q.node); {
	case len(named) == 1:
		q.node = named[0].GetId()
	case len(named) > 1:
		q.node, q.search = "", cmp.Or(q.search, q.node)
	}

	if named := e.known.Directory().Matches(q.open); len(named) > 0 {
		q.open = named[0].GetId()
	}
	return q
}

// searchResults lists the nodes that fit the search.
func (r reader) searchResults() *section {
	words := r.searchWords()
	found := r.matches(words)
	s := &section{
		Title: drawing.Counted(len(found), "node"),
		Empty: "Try a name, a MAC, an address, a domain, or a word such as fault, lost or spine.",
		limit: longList,
		more:  max(0, len(found)-longList),
	}
	if r.controller && slices.ContainsFunc(words, mayBeMAC) {
		s.Empty = "A controller knows a port's MAC only where LLDP names the port by it. Search on the page of the domain's collector."
	}

	for _, n := range found[:len(found)-s.more] {
		load := drawing.LoadOf(n.TopologyNode, r.class)
		about := join(n.GetDomain(), drawing.TierName(n.Tier), when(load.Max > 0, load.String()), r.portsThatFit(n, words))
		s.add(r.nodeCell(n.GetId(), "").above(about), cell{Chips: r.badges(n)})
	}
	return s
}

// searchWords gives each MAC its usual spelling.
func (r reader) searchWords() []string {
	words := strings.Fields(strings.ToLower(r.search))
	for i, word := range words {
		if mac, ok := lldpid.MAC(word); ok {
			words[i] = mac
		}
	}
	return words
}

func mayBeMAC(word string) bool {
	return strings.Contains(word, ":") && strings.Trim(word, "0123456789abcdef:") == ""
}

func hasAll(about string, words []string) bool {
	about = strings.ToLower(about)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(about, word) })
}

// matches returns the nodes that the search names, and then those that every word of it fits.
func (r reader) matches(words []string) []*fabric.Node {
	named := r.known.Directory().Matches(r.search)
	found := slices.Clone(named)
	for _, n := range r.known.Nodes {
		if hasAll(join(r.searchText(n), r.portsThatFit(n, words)), words) && !slices.Contains(named, n) {
			found = append(found, n)
		}
	}
	return found
}

func (r reader) searchText(n *fabric.Node) string {
	return join(
		n.GetName(), n.GetId(), n.GetOtherIds(), n.GetDomain(), n.GetManagementAddress(), n.GetReason(), drawing.TierName(n.Tier),
		when(n.State != 0, n.State.String()),
		when(n.GetStale() && n.Lost == nil, "stale"),
		when(n.Lost != nil, "lost"),
		when(n.GetSimulated(), "simulated"),
		when(r.maintenance(n) != nil, "maintenance"),
		strings.Join(r.troubles(n), " "),
	)
}

// portsThatFit returns, as "eth0 02:00:00:00:00:01", the first port of a node whose MAC has each word.
func (r reader) portsThatFit(n *fabric.Node, words []string) string {
	var found []string
	for _, word := range words {
		if mayBeMAC(word) {
			found = append(found, r.portWithMAC(n, word))
		}
	}
	return join(found...)
}

func (r reader) portWithMAC(n *fabric.Node, part string) string {
	fits := func(id string) bool { return strings.Contains(id, part) && lldpid.IsMAC(id) }

	for port := range mib.All[*yang.ComputePort](r.ownTree(n)) {
		macs := []string{port.GetMac(), port.GetPermanentMac()}
		if i := slices.IndexFunc(macs, fits); i >= 0 {
			return port.GetName() + " " + macs[i]
		}
	}

	for _, link := range n.Links {
		for _, end := range link.Ends() {
			spellings := append(end.Spellings(), end.Port)
			if i := slices.IndexFunc(spellings, fits); i >= 0 && end.Node == n {
				return when(end.Port != spellings[i], end.Port+" ") + spellings[i]
			}
		}
	}
	return ""
}
