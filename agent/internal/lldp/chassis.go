package lldp

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

const (
	multicastBit = 1 << 0
	localBit     = 1 << 1

	chassisFile    = "chassis-id.json"
	chassisVersion = 1
)

// storedChassis is the content of chassisFile.
type storedChassis struct {
	MAC       string `json:"mac"`
	Generated bool   `json:"generated"`
}

// ParseChassis reads a MAC that can serve as a chassis ID.
func ParseChassis(s string) ([6]byte, error) {
	canonical, _ := lldpid.MAC(s)
	mac, err := net.ParseMAC(canonical)
	if err != nil || !unicast([6]byte(mac)) {
		return [6]byte{}, fmt.Errorf(`%q is not a unicast MAC address such as "02:00:00:00:00:01"`, s)
	}
	return [6]byte(mac), nil
}

func unicast(mac [6]byte) bool { return mac != [6]byte{} && mac[0]&multicastBit == 0 }

// ChooseChassis returns a MAC of this machine's hardware or, if it has none, a
// generated one. It stores the choice in stateDir, so that adding a card does
// not rename the node.
func ChooseChassis(stateDir string) ([6]byte, error) {
	links, err := listLinks()
	if err != nil {
		return [6]byte{}, err
	}
	return chooseChassis(stateDir, hardwareMACs(links))
}

// hardwareMACs lists the MACs that survive a reboot, the best first.
func hardwareMACs(links []link) [][6]byte {
	var macs [][6]byte
	for _, l := range links {
		mac := l.Permanent
		// Before Linux 5.6 netlink tells no permanent address.
		if !unicast(mac) && l.MAC[0]&localBit == 0 {
			mac = l.MAC
		}
		if l.ethernet && l.kind == "" && unicast(mac) {
			macs = append(macs, mac)
		}
	}

	// A BMC's USB interface has the same local address in every server of a make.
	slices.SortFunc(macs, func(a, b [6]byte) int {
		return cmp.Or(cmp.Compare(a[0]&localBit, b[0]&localBit), bytes.Compare(a[:], b[:]))
	})
	return macs
}

func chooseChassis(stateDir string, own [][6]byte) (mac [6]byte, err error) {
	path := filepath.Join(stateDir, chassisFile)
	var stored storedChassis
	found, err := statefile.Load(path, chassisVersion, &stored)
	if err != nil {
		return mac, err
	}

	if found {
		if mac, err = ParseChassis(stored.MAC); err != nil {
			return mac, fmt.Errorf("%s is damaged (%w); restore it, or set chassis-id", path, err)
		}
		// A MAC that the hardware lacks is another machine's, from a copied disk.
		if stored.Generated || slices.Contains(own, mac) {
			return mac, nil
		}
	}

	if len(own) > 0 {
		mac = own[0]
	} else {
		_, _ = rand.Read(mac[:]) // it never fails
		mac[0] = mac[0]&^multicastBit | localBit
	}
	return mac, statefile.Save(path, chassisVersion, storedChassis{net.HardwareAddr(mac[:]).String(), len(own) == 0})
}
