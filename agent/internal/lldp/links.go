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
	// masterKind is that of the bond, bridge or VRF to which it belongs, if any.
	masterKind string
	// permanent is the MAC that the hardware came with, or zero.
	permanent [6]byte
	// addresses are the global ones.
	addresses []netip.Addr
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
	return l.masterKind == "bond" || l.masterKind == "team" || l.bridged()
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

// withManagement gives each link its own address to advertise or, if it has none,
// that of the first link that does. IPv4 comes first, for the sake of old managers.
func withManagement(links []link) []link {
	var first hardware.Port
	for i := range links {
		l := &links[i]
		if len(l.addresses) == 0 || !l.enabled {
			continue
		}

		l.Management = l.addresses[max(slices.IndexFunc(l.addresses, netip.Addr.Is4), 0)]
		l.ManagementIndex = l.Index
		if !first.Management.IsValid() || l.Management.Is4() && !first.Management.Is4() {
			first = l.Port
		}
	}

	for i := range links {
		if l := &links[i]; !l.Management.IsValid() {
			l.Management, l.ManagementIndex = first.Management, first.ManagementIndex
		}
	}
	return links
}
