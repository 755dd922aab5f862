package infiniband

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

var (
	// What firmware says until someone sets a description.
	factory = pattern.New(`(?i)(^| )(mellanox|technologies|qlogic|voltaire|silverstorm|flextronics|topspin|` +
		`connectx\S*|connectib|infinihost\S*|infiniscale\S*|bluefield\S*|infiniband)( |$)`)
	managedSwitch = pattern.New(`^MF\d+;([^:]+):[^/]*(/.*)?$`)

	hostWord    = pattern.New(`^[A-Za-z0-9][\w.-]*$`)
	adapterWord = pattern.New(`^(?i:hca-?|mlx\d_(bond_|ib)?|mthca|qib|hfi1_|ib|ib[a-z]\w*)\d+$`)
	// What is left of a description that was set before the host had a name.
	onlyAdapter = pattern.New(`^(HCA-|mlx\d_)\d+$`)
)

// switchName returns the name in a switch's description, or "". Each chip of a director
// has its slot added, as in core1/L05/U1.
func switchName(description string) string {
	if model, name, found := strings.Cut(description, " # "); found && factory.MatchString(model) {
		return name // As Voltaire's have it.
	}

	switch parts := managedSwitch.FindStringSubmatch(description); {
	case parts != nil && parts[2] == "/U1":
		return parts[1]
	case parts != nil:
		return parts[1] + parts[2]
	case strings.HasSuffix(description, "Mellanox Technologies"):
		return ""
	}
	return description
}

// An owner is what an adapter's description says: its host, and its name there. Either may be "".
type owner struct{ host, adapter string }

func ownerIn(description string) owner {
	words := append(strings.Fields(description), "", "")
	host, adapter := words[0], words[1]

	switch isPhrase := words[min(2, len(words)-1)] != ""; {
	case !hostWord.MatchString(host) || names.Stem(host) == "localhost":
		return owner{}
	case adapterWord.MatchString(adapter):
	case onlyAdapter.MatchString(host) || isPhrase || factory.MatchString(description):
		return owner{}
	}
	return owner{host: host, adapter: adapter}
}

// owners has that of each adapter that has ever had one. While its host boots, an adapter
// has the factory's description again.
type owners map[guid]owner

// learn takes the descriptions of a sweep. Adapters that claim to be the same one of the same
// host are in machines made from one image, and so are nameless.
func (o owners) learn(s *sweep) {
	type claim struct {
		owner
		port uint8
	}
	claimOf := func(e end, says owner) claim {
		return claim{owner: owner{host: names.Fold(says.host), adapter: says.adapter}, port: e.number}
	}

	claims := map[claim]int{}
	described := map[guid]bool{}
	for e := range s.adapterEnds {
		if says := ownerIn(e.description); says.host != "" && s.chips[e.guid] != nil {
			o[e.guid], described[e.guid] = says, true
			claims[claimOf(e, says)]++
		}
	}

	for e := range s.adapterEnds {
		rivals := claims[claimOf(e, o[e.guid])]
		if described[e.guid] {
			rivals--
		}
		if rivals > 0 && o[e.guid].adapter != "" {
			delete(o, e.guid)
		}
	}
}

func (s *sweep) adapterEnds(yield func(end) bool) {
	for _, c := range s.cables {
		for _, e := range c.ends {
			if !e.forwards && !yield(e) {
				return
			}
		}
	}
}

// name returns that of a switch, or of an adapter's host, or "".
func (o owners) name(e end) string {
	if e.forwards {
		return switchName(e.description)
	}
	return o[e.guid].host
}

func (o owners) label(e end) string { return cmp.Or(o.name(e), e.guid.String()) }

// portName returns one that no other port of the same node has: mlx5_0, or mlx5_0/2 for its second port.
func (o owners) portName(e end) string {
	number := strconv.Itoa(int(e.number))
	switch says := o[e.guid]; {
	case e.forwards || says.host == "":
		return number
	case says.adapter == "":
		return e.port.String()
	case e.number > 1:
		return says.adapter + "/" + number
	default:
		return says.adapter
	}
}
