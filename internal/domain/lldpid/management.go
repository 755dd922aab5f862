package lldpid

import (
	"net/netip"
	"slices"
	"strings"
)

// maxManagement addresses fit one leaf of the model.
const maxManagement = 16

// Management lists the IP addresses at which a system can be managed: the
// routable ones first, and otherwise in the order in which they were added.
type Management []netip.Addr

// Add takes an address, unless it is a repeat or can be nobody's.
func (m *Management) Add(ip netip.Addr) {
	ip = ip.Unmap().WithZone("")
	if !ip.IsValid() || ip.IsUnspecified() || ip.IsMulticast() || slices.Contains(*m, ip) {
		return
	}
	at := len(*m)
	for ip.IsGlobalUnicast() && at > 0 && !(*m)[at-1].IsGlobalUnicast() {
		at--
	}
	*m = slices.Insert(*m, at, ip)[:min(len(*m)+1, maxManagement)]
}

// First returns the leaf management-address, which is nil if there is none.
func (m Management) First() *string { return joined(m[:min(len(m), 1)]) }

// Others returns the leaf other-management-addresses, likewise.
func (m Management) Others() *string { return joined(m[min(len(m), 1):]) }

// All returns a leaf with every address, likewise.
func (m Management) All() *string { return joined(m) }

func joined(addresses []netip.Addr) *string {
	if len(addresses) == 0 {
		return nil
	}
	texts := make([]string, len(addresses))
	for i, ip := range addresses {
		texts[i] = ip.String()
	}
	return new(strings.Join(texts, " "))
}
