package shape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// On InfiniBand a host's ports go by its adapters' descriptions, and one rack may call
// mlx5_4 what the next calls HCA-3. So names only give a rail its label. A host's first
// adapter is on the first rail whatever it is called, and the spines overrule even that.

// inferSweptRails gives each InfiniBand leaf its rail, unless the operator states one.
func inferSweptRails(f *fabric.Fabric, cfg Config) {
	bySubnet := map[string]map[*fabric.Node][]*fabric.Link{}
	for _, link := range f.Links {
		host, leaf := link.A, link.B
		if leaf.Tier == fabric.Host {
			host, leaf = leaf, host
		}
		if !link.IsSwept() || !link.CarriesWork() || host.Tier != fabric.Host || leaf.Tier != fabric.Leaf {
			continue
		}

		if bySubnet[link.GetNetwork()] == nil {
			bySubnet[link.GetNetwork()] = map[*fabric.Node][]*fabric.Link{}
		}
		bySubnet[link.GetNetwork()][host] = append(bySubnet[link.GetNetwork()][host], link)
	}

	for _, cables := range bySubnet {
		rails := railsByOrder(cables)
		followPlanes(rails)
		for leaf, rail := range rails {
			leaf.Rail = cmp.Or(cfg.stated(leaf).Rail, railName.Fit(rail))
		}
	}
}

// A naming is the names of a host's ports, in their natural order.
type naming []string

func namingOf(host *fabric.Node, links []*fabric.Link) (names naming) {
	for _, link := range links {
		names = append(names, link.Port(host))
	}
	slices.SortFunc(names, text.CompareNatural)
	return names
}

func (n naming) includes(other naming) bool {
	return !slices.ContainsFunc(other, func(name string) bool { return !slices.Contains(n, name) })
}

// railsByOrder returns for each leaf the rail that most of its named hosts bring to it, or "".
func railsByOrder(cables map[*fabric.Node][]*fabric.Link) map[*fabric.Node]string {
	spread := map[*fabric.Node]naming{} // Of the hosts that have several leaves.
	for host, links := range cables {
		if slices.ContainsFunc(links, func(link *fabric.Link) bool { return link.Far(host) != links[0].Far(host) }) {
			spread[host] = namingOf(host, links)
		}
	}
	whole := wholeNamings(spread)

	voters, votes := map[*fabric.Node]int{}, map[*fabric.Node]map[string]int{}
	for host, links := range cables {
		for _, link := range links {
			leaf := link.Far(host)
			if votes[leaf] == nil {
				votes[leaf] = map[string]int{}
			}
			if host.GetName() != "" {
				voters[leaf]++
			}
			if own := spread[host]; own != nil {
				votes[leaf][railOf(link.Port(host), own, whole)]++
			}
		}
	}

	rails := map[*fabric.Node]string{}
	for leaf := range votes {
		rails[leaf] = majority(votes[leaf], voters[leaf])
	}
	return rails
}

// wholeNamings returns the naming that most cables have, and then the commonest others of its length.
func wholeNamings(hosts map[*fabric.Node]naming) (whole []naming) {
	const mostKept, separator = 16, "\x00"

	cables := map[string]int{}
	for _, names := range hosts {
		cables[strings.Join(names, separator)] += len(names)
	}

	commonestFirst := func(a, b string) int { return cmp.Or(cables[b]-cables[a], cmp.Compare(a, b)) }
	for _, joined := range slices.SortedFunc(maps.Keys(cables), commonestFirst) {
		if names := strings.Split(joined, separator); whole == nil || len(names) == len(whole[0]) && len(whole) < mostKept {
			whole = append(whole, names)
		}
	}
	return whole
}

// railOf returns what the usual naming calls a port. A host that lacks a cable counts its
// ports as those do that have all of its names.
func railOf(port string, own naming, whole []naming) string {
	if i := slices.IndexFunc(whole, func(names naming) bool { return names.includes(own) }); i >= 0 {
		own = whole[i]
	}
	if len(own) != len(whole[0]) {
		return port
	}
	return whole[0][slices.Index(own, port)]
}

// majority returns the text that has more than half of all votes, or "".
func majority(votes map[string]int, all int) string {
	for _, choice := range slices.Sorted(maps.Keys(votes)) {
		if 2*votes[choice] > all {
			return choice
		}
	}
	return ""
}

// followPlanes puts on one rail the leaves that share their spines and no host, as those
// of a rail do in a fabric of three tiers.
func followPlanes(rails map[*fabric.Node]string) {
	joined := forest{}
	for leaf := range rails {
		for spine := range peersIn(leaf, fabric.Spine) {
			joined.join(leaf, spine)
		}
	}

	planes := map[*fabric.Node][]*fabric.Node{}
	for leaf, rail := range rails {
		if rail != "" {
			planes[joined.find(leaf)] = append(planes[joined.find(leaf)], leaf)
		}
	}

	for _, leaves := range planes {
		votes := map[string]int{}
		for _, leaf := range leaves {
			votes[rails[leaf]]++
		}

		if rail := majority(votes, len(leaves)); rail != "" && !shareHosts(leaves) {
			for _, leaf := range leaves {
				rails[leaf] = rail
			}
		}
	}
}

func shareHosts(leaves []*fabric.Node) bool {
	seen := map[*fabric.Node]bool{}
	for _, leaf := range leaves {
		for host := range peersIn(leaf, fabric.Host) {
			if seen[host] {
				return true
			}
			seen[host] = true
		}
	}
	return false
}
