package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/tally"
	"github.com/rackvane/rackvane/internal/text"
)

// The rules of this file hold each host's cables against those of its peers.

// A block is a group of hosts and their leaves, in its network.
type block struct {
	*fabric.Group
	squads []squad
	ports  railPorts
}

// A squad is the hosts of one kin in one group, which should be cabled alike.
type squad struct {
	squadKey
	hosts []*fabric.Node
	// model has their usual number of cables, and peer that of their kin in the whole fabric, if that is more.
	model, peer *fabric.Node
}

type squadKey struct {
	group *fabric.Group
	kin   string
}

func (k squadKey) site() Site { return Site{other: "squad " + k.group.GetId() + " " + k.kin} }

func railCount(host *fabric.Node) int { return len(uplinksOf(host)) }

// hasPeers reports whether a node is a host that can be held against others. Nothing says that the nameless are alike.
func hasPeers(n *fabric.Node) bool {
	return n.Tier == fabric.Host && n.Group != nil && railCount(n) > 0 && kinOf(n.TopologyNode) != ""
}

func circleOf(host *fabric.Node) circle {
	return circle{network: host.Group.GetNetwork(), tier: fabric.Host, kin: kinOf(host.TopologyNode)}
}

func (in *Inspection) squadsOf(network *fabric.Fabric, group *fabric.Group) (squads []squad) {
	hosts := slices.DeleteFunc(slices.Clone(group.Nodes), func(n *fabric.Node) bool { return !hasPeers(n) })
	for kin, members := range grouped(hosts, circleOf) {
		s := squad{squadKey: squadKey{group: group, kin: kin.kin}, hosts: members, model: median(members, railCount)}
		s.peer = s.model

		// Half of a fabric may be of another design.
		if usual := in.norms.of(kin); usual.mostReachIt && railCount(s.model) < usual.cables {
			s.peer = network.Node(usual.model)
		}
		squads = append(squads, s)
	}
	return squads
}

// lacksLeaf reports whether the squad as a whole has fewer rails than its kin elsewhere.
func (s squad) lacksLeaf() bool { return railCount(s.model) < railCount(s.peer) }

func leavesOf(host *fabric.Node) (leaves []*fabric.Node) {
	for _, link := range uplinksOf(host) {
		leaves = append(leaves, link.Far(host))
	}
	return leaves
}

// lacking returns those of a peer's leaves to which, or to whose rails, a host has no cable.
func lacking(host, peer *fabric.Node) []*fabric.Node {
	own := leavesOf(host)
	return slices.DeleteFunc(leavesOf(peer), func(leaf *fabric.Node) bool {
		return slices.ContainsFunc(own, func(other *fabric.Node) bool {
			return other == leaf || (leaf.Rail != "" && other.Rail == leaf.Rail)
		})
	})
}

// seesAll reports whether a cable from a host to one of the leaves that it lacks would be known.
func (in *Inspection) seesAll(host *fabric.Node, lacked []*fabric.Node) bool {
	isUnread := func(leaf *fabric.Node) bool { return !in.isRead(leaf) }
	in.isWary = true
	if in.isRead(host) {
		return true
	}

	// A leaf of its own that is not on the map may be a target that has never answered.
	isElsewhere := func(leaf *fabric.Node) bool { return leaf.Group != host.Group }
	if len(in.unread) > 0 && slices.ContainsFunc(lacked, isElsewhere) {
		return false
	}
	return !slices.ContainsFunc(lacked, isUnread)
}

func missingRails(in *Inspection, b block) (findings []*Finding) {
	for _, s := range b.squads {
		model := s.model
		if s.lacksLeaf() {
			model = s.peer
		}

		for _, host := range s.hosts {
			if railCount(host) >= railCount(model) || !in.isComparable(host) {
				continue
			}
			lacked := lacking(host, model)
			if !in.seesAll(host, lacked) {
				continue
			}

			f := aboutNode(endOf(host, ""), "it has %d of its peers' %d rails%s", railCount(host), railCount(model), railsText(host, lacked))
			if railCount(host) >= railCount(s.model) {
				f.Within = []Site{s.site()}
			}
			findings = append(findings, in.awaitCables(f, append(lacked, host)...))
		}
	}
	return findings
}

// railsText names the leaves that a host lacks, by their rails where they are another group's.
func railsText(host *fabric.Node, lacked []*fabric.Node) string {
	var texts []string
	for _, leaf := range lacked {
		switch {
		case leaf.Group == host.Group && leaf.Rail != "":
			texts = append(texts, fmt.Sprintf("%s to %s", leaf.Rail, leaf.Label()))
		case leaf.Group == host.Group:
			texts = append(texts, "a cable to "+leaf.Label())
		case leaf.Rail != "":
			texts = append(texts, leaf.Rail)
		}
	}

	if texts == nil {
		return ""
	}
	return ", and lacks " + listed(texts)
}

func missingLeaves(in *Inspection, b block) (findings []*Finding) {
	for _, s := range b.squads {
		lacked := lacking(s.model, s.peer)
		if len(s.hosts) < 2 || !s.lacksLeaf() || !in.isComparable(s.model) || !in.seesAll(s.model, lacked) {
			continue
		}

		var labels []string
		for _, host := range s.hosts {
			labels = append(labels, host.Label())
		}
		evidence := fmt.Sprintf("the %d hosts at %s have %d of their peers' %d rails",
			len(s.hosts), s.group.GetName(), railCount(s.model), railCount(s.peer))

		// Their own adapters may go by other names.
		if len(lacked) == railCount(s.peer)-railCount(s.model) {
			evidence += strings.Replace(railsText(s.model, lacked), "lacks", "lack", 1)
		}

		f := in.about(s.site().other, hostlist.Compress(slices.Compact(labels)), evidence)
		f.Covers, f.Within = []Site{s.site()}, in.unreadSites(nil)
		findings = append(findings, in.awaitCables(f, append(lacked, s.model)...))
	}
	return findings
}

// strayCables finds the cables that are on their rail, but at another group's leaf.
func strayCables(in *Inspection, b block) (findings []*Finding) {
	for _, s := range b.squads {
		shared := s.sharedLeaves()
		for _, host := range s.hosts {
			strays := slices.DeleteFunc(uplinksOf(host), func(link *fabric.Link) bool {
				leaf := link.Far(host)
				return shared[leaf.Rail] == nil || leaf.Group == nil || leaf.Group == s.group || areCabled(host, shared[leaf.Rail])
			})
			if len(strays) > 0 && in.isComparable(host) {
				findings = append(findings, strayFinding(host, strays, shared))
			}
		}
	}
	return findings
}

// strayFinding blames no one cable of a host that has as many in another group as in its own.
func strayFinding(host *fabric.Node, strays []*fabric.Link, shared map[string]*fabric.Node) *Finding {
	describe := func(link *fabric.Link) string {
		leaf := link.Far(host)
		return fmt.Sprintf("%s leads to %s", link.Port(host), endOf(leaf, link.Port(leaf)))
	}

	var texts []string
	if 2*len(strays) >= railCount(host) {
		for _, link := range uplinksOf(host) {
			texts = append(texts, describe(link))
		}
		return aboutNode(endOf(host, ""), "its cables are split between groups: %s", listed(texts))
	}

	for _, link := range strays {
		texts = append(texts, fmt.Sprintf("%s, and its peers' to %s", describe(link), shared[link.Far(host).Rail].Label()))
	}
	slices.SortFunc(texts, text.CompareNatural)

	f := aboutNode(endOf(host, ""), "%s", strings.Join(texts, "; "))
	f.Near.Port = strays[0].Port(host)
	return f
}

// sharedLeaves returns, by rail, the leaf of the squad's group that at least three in four
// of its hosts have. Where fewer do, the rail's leaves may divide the hosts otherwise by design.
func (s squad) sharedLeaves() map[string]*fabric.Node {
	shared := map[string]*fabric.Node{}
	for _, leaf := range s.group.Nodes {
		if leaf.Rail != "" && 4*tally.Of(s.hosts, func(host *fabric.Node) bool { return areCabled(host, leaf) }) >= 3*len(s.hosts) {
			shared[leaf.Rail] = leaf
		}
	}
	return shared
}

func swappedRails(in *Inspection, b block) (findings []*Finding) {
	for _, host := range b.Nodes {
		if host.Tier != fabric.Host || !in.isComparable(host) {
			continue
		}

		var ports, texts []string
		for _, link := range uplinksOf(host) {
			if leaf := link.Far(host); b.ports.isOnWrongRail(host, link) {
				ports = append(ports, link.Port(host))
				texts = append(texts, fmt.Sprintf("%s leads to %s, a leaf of %s", link.Port(host), endOf(leaf, link.Port(leaf)), leaf.Rail))
			}
		}
		if texts == nil {
			continue
		}

		slices.SortFunc(texts, text.CompareNatural)
		f := aboutNode(endOf(host, ""), "%s", strings.Join(texts, "; "))
		f.Near.Port = slices.MinFunc(ports, text.CompareNatural)
		findings = append(findings, f)
	}
	return findings
}

// isOnWrongRail reports whether a host's port has a rail's name, and leads to the leaf of
// another that the host has too. One that numbers its ports otherwise does not fit that.
func (usual railPorts) isOnWrongRail(host *fabric.Node, link *fabric.Link) bool {
	leaf, port := link.Far(host), link.Port(host)
	if leaf.Rail == "" || usual[leaf] == port || leaf.Group == nil {
		return false
	}

	links := uplinksOf(host)
	if !slices.ContainsFunc(links, func(other *fabric.Link) bool { return other.Port(host) == usual[leaf] }) {
		return false
	}

	// Between the two of an MLAG pair, it does not matter which port leads where.
	return slices.ContainsFunc(leaf.Group.Nodes, func(right *fabric.Node) bool {
		return usual[right] == port && !areCabled(leaf, right) && !usual.isShifted(host, links)
	})
}

// isShifted reports whether one of a host's ports has a name that no rail of its group has.
func (usual railPorts) isShifted(host *fabric.Node, links []*fabric.Link) bool {
	return host.Group != nil && slices.ContainsFunc(links, func(link *fabric.Link) bool {
		isItsRail := func(n *fabric.Node) bool { return usual[n] == link.Port(host) }
		leaf := link.Far(host)
		return leaf.Rail != "" && leaf.Group == host.Group && !slices.ContainsFunc(host.Group.Nodes, isItsRail)
	})
}

func areCabled(a, b *fabric.Node) bool {
	return slices.ContainsFunc(a.Links, func(link *fabric.Link) bool { return link.Far(a) == b })
}

// mergedGroups finds a group that only its widest leaves hold together.
func mergedGroups(in *Inspection, b block) []*Finding {
	leaves := slices.DeleteFunc(slices.Clone(b.Nodes), func(n *fabric.Node) bool { return n.Tier != fabric.Leaf })
	width := map[*fabric.Node]int{}
	for _, leaf := range leaves {
		width[leaf] = len(hostsOf(leaf))
	}
	slices.SortStableFunc(leaves, func(a, b *fabric.Node) int { return cmp.Compare(width[b], width[a]) })

	for i := 1; i < len(leaves); i++ {
		wide, narrow := leaves[:i], leaves[i:]
		if width[wide[i-1]] == width[narrow[0]] {
			continue
		}

		if parts := countParts(narrow); parts > 1 {
			if in.isFrontEnd(wide, narrow) {
				return []*Finding{mergedBy(wide, parts)}
			}
			break
		}
	}
	return nil
}

func hostsOf(leaf *fabric.Node) set[*fabric.Node] {
	hosts := set[*fabric.Node]{}
	for _, link := range downlinksOf(leaf) {
		hosts.add(link.Far(leaf))
	}
	return hosts
}

// countParts returns into how many parts of several hosts some leaves fall that share none.
func countParts(leaves []*fabric.Node) (parts int) {
	left := set[*fabric.Node]{}
	for _, leaf := range leaves {
		left.add(leaf)
	}

	for _, first := range leaves {
		hosts := set[*fabric.Node]{}
		for queue := []*fabric.Node{first}; len(queue) > 0; queue = queue[1:] {
			if _, isLeft := left[queue[0]]; !isLeft {
				continue
			}

			delete(left, queue[0])
			for host := range hostsOf(queue[0]) {
				if _, known := hosts[host]; !known {
					hosts.add(host)
					queue = append(queue, leavesOf(host)...)
				}
			}
		}

		if len(hosts) > 1 {
			parts++
		}
	}
	return parts
}

// isFrontEnd reports whether the wide leaves give their hosts less than the narrow ones
// do or, where it is as much, are a network apart.
func (in *Inspection) isFrontEnd(wide, narrow []*fabric.Node) bool {
	var cables, bandwidth [2]int
	var spines [2]set[*fabric.Node]
	speedsKnown := true

	for side, leaves := range [...][]*fabric.Node{wide, narrow} {
		spines[side] = set[*fabric.Node]{}
		for _, leaf := range leaves {
			links := downlinksOf(leaf)
			speed := int(in.typicalSpeed(links))
			cables[side] += len(links)
			bandwidth[side] += len(links) * speed
			speedsKnown = speedsKnown && speed > 0

			for _, link := range uplinksOf(leaf) {
				spines[side].add(link.Far(leaf))
			}
		}
	}

	if !speedsKnown {
		bandwidth = cables
	}
	sharesSpine := slices.ContainsFunc(slices.Collect(maps.Keys(spines[0])), func(spine *fabric.Node) bool {
		_, shared := spines[1][spine]
		return shared
	})
	return bandwidth[0] < bandwidth[1] || (bandwidth[0] == bandwidth[1] && !sharesSpine)
}

func mergedBy(wide []*fabric.Node, parts int) *Finding {
	var labels []string
	for _, leaf := range wide {
		labels = append(labels, leaf.Label())
	}

	f := aboutNode(endOf(slices.MinFunc(wide, fabric.Compare), ""),
		"it looks like a front-end network, and merges %d groups of hosts into one, in 'place' and in the exports", parts)
	f.Subject, f.Covers = listed(labels), nil
	return f
}
