package devices

import (
	"net"
	"net/netip"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/fabric/portname"
)

const zeroMAC = "00:00:00:00:00:00"

var (
	// What devices show for a name that they were not sent.
	placeholders = setOf("", "not received", "not advertised", "(none)", "none", "null", "unknown", "n/a", "-")

	// Where devices are reached until someone sets them up.
	factoryAddresses = setOf(strings.Fields(`10.0.0.1 10.90.90.90 172.17.0.1 192.168.0.1 192.168.0.120 192.168.0.239 192.168.1.1
		192.168.1.2 192.168.1.20 192.168.1.254 192.168.2.1 192.168.2.10 192.168.88.1 192.168.122.1`)...)
)

func setOf(members ...string) map[string]bool {
	set := map[string]bool{}
	for _, member := range members {
		set[member] = true
	}
	return set
}

// IsName reports whether text is a name at all, and no word for the lack of one.
func IsName(text string) bool { return !placeholders[names.Fold(text)] && text != zeroMAC }

// isTelling reports whether a name was given to one device. One with a space in it
// is that of a model.
func isTelling(name string) bool {
	return IsName(name) && !strings.Contains(name, " ") && !names.IsDefault(name)
}

func isTellingAddress(address string) bool {
	if address == "" || factoryAddresses[address] {
		return false
	}

	ip, _ := netip.ParseAddr(address)
	return ip.IsGlobalUnicast()
}

// IsMAC reports whether an ID is a real MAC, and not the six letters of vmnic0 sent as one.
func IsMAC(id string) bool { return lldpid.IsMAC(id) && !isLetteredMAC(id) }

func isLetteredMAC(id string) bool {
	if !lldpid.IsMAC(id) || id[0] != '6' && id[0] != '7' { // Not a small letter.
		return false
	}

	octets, _ := net.ParseMAC(id)
	return portname.IsInterface(string(octets))
}

// isCommonID reports whether strangers are sure to send a chassis ID too.
func isCommonID(id string) bool {
	if _, err := netip.ParseAddr(id); err == nil {
		return !isTellingAddress(id)
	}
	return !IsName(id) || names.IsDefault(id) || portname.IsInterface(id) || isLetteredMAC(id)
}

// spellsID reports whether a name says no more than an ID does: it is the ID, or a
// factory's name that ends in its MAC.
func spellsID(name, id string) bool {
	if !IsMAC(id) {
		return strings.HasPrefix(strings.ToLower(id), name)
	}

	const vendorAndBatch = 10 // The digits that the MACs of one device share.
	bare := strings.NewReplacer(":", "", "-", "", ".", "")
	return strings.Contains(bare.Replace(name), bare.Replace(id)[:vendorAndBatch])
}
