package lldp

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// A link is a network interface as the kernel lists it.
type link struct {
	hardware.Port
	ethernet bool
	// enabled is the administrative state.
	enabled bool
	// kind is the virtual device's, such as "veth"; a physical port has none.
	kind string
	// master is the index of the bond, bridge or VRF to which it belongs, if any.
	master     int
	masterKind string
	// lower is the index of the interface on which it lies, if that is in this namespace.
	lower int
	// forwards is true if IPv4 packets that arrive on it are routed.
	forwards bool
	// addresses are the global ones.
	addresses []netip.Prefix
}

// carriesCable reports whether the link is a port, rather than a device that is
// stacked on ports.
func (l *link) carriesCable() bool {
	switch l.kind {
	case "", "dsa", "veth":
		return true
	case "bond", "team", "bridge", "openvswitch", "vlan", "macvlan", "macvtap", "ipvlan", "vxlan", "geneve":
		return false
	}
	return l.bonded() || l.bridged()
}

// isTunnel reports whether the link's packets travel inside others.
func (l *link) isTunnel() bool {
	switch l.kind {
	case "vxlan", "geneve", "ipip", "sit", "gre", "gretap", "ip6tnl", "ip6gre", "wireguard", "tun":
		return true
	}
	return false
}

// bridged reports whether a software switch takes the link's frames first.
func (l *link) bridged() bool { return l.masterKind == "bridge" || l.masterKind == "openvswitch" }

// Patterns choose ports by name, as the shell does files. One that begins with
// "!" excludes. Where none includes, every port is included.
type Patterns []string

// Validate refuses a malformed pattern.
func (ps Patterns) Validate() error {
	for _, p := range ps {
		if _, err := path.Match(strings.TrimPrefix(p, "!"), ""); err != nil || strings.TrimPrefix(p, "!") == "" {
			return fmt.Errorf(`%q is neither a name nor a pattern such as "eth*" or "!veth*"`, p)
		}
	}
	return nil
}

// Match reports whether the patterns include a name.
func (ps Patterns) Match(name string) bool {
	restricted, included := false, false
	for _, p := range ps {
		pattern, excludes := strings.CutPrefix(p, "!")
		matches, _ := path.Match(pattern, name)
		if matches && excludes {
			return false
		}
		restricted = restricted || !excludes
		included = included || matches
	}
	return included || !restricted
}

// choose reports whether LLDP is spoken on a link. One that is named in full
// need not carry a cable.
func (ps Patterns) choose(l *link) bool {
	return l.ethernet && ps.Match(l.Name) && (l.carriesCable() || slices.Contains(ps, l.Name))
}
