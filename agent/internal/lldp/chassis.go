package lldp

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/rackvane/rackvane/internal/lldpid"
)

const (
	multicastBit = 1 << 0
	localBit     = 1 << 1

	chassisFile    = "chassis-id.json"
	chassisVersion = 1
)

// storedChassis is the content of chassisFile.
type storedChassis struct {
	Version   int    `json:"version"`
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
		mac := l.permanent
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

func chooseChassis(stateDir string, own [][6]byte) ([6]byte, error) {
	if stateDir == "" {
		if len(own) == 0 {
			return [6]byte{}, errors.New("this machine has no MAC address of its own: set chassis-id, or state-dir to keep a generated one")
		}
		return own[0], nil
	}
	path := filepath.Join(stateDir, chassisFile)
	mac, generated, err := loadChassis(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return mac, fmt.Errorf("cannot use %s (%w): restore or remove it, or set chassis-id", path, err)
	case generated || slices.Contains(own, mac):
		return mac, nil
	}

	// A stored MAC that the hardware lacks is another machine's, from a copied disk.
	if generated = len(own) == 0; generated {
		_, _ = rand.Read(mac[:]) // it never fails
		mac[0] = mac[0]&^multicastBit | localBit
	} else {
		mac = own[0]
	}
	content, err := json.Marshal(storedChassis{chassisVersion, net.HardwareAddr(mac[:]).String(), generated})
	if err == nil {
		err = os.MkdirAll(stateDir, 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(path, content, 0o600)
	}
	if err != nil {
		return mac, fmt.Errorf("cannot store the chassis ID (%w): make state-dir writable, or set chassis-id", err)
	}
	return mac, nil
}

func loadChassis(path string) (mac [6]byte, generated bool, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return mac, false, err
	}
	var stored storedChassis
	if err := json.Unmarshal(content, &stored); err != nil {
		return mac, false, err
	}
	if stored.Version != chassisVersion {
		return mac, false, fmt.Errorf("its format is version %d, not %d", stored.Version, chassisVersion)
	}
	mac, err = ParseChassis(stored.MAC)
	return mac, stored.Generated, err
}
