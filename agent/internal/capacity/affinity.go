package capacity

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text"
)

// A pciPlace is where a device lies in the PCI tree.
type pciPlace struct {
	// chain leads from its host bridge, through any switches, to the device.
	chain    []string
	numaNode *uint32
}

// placeOf takes the directory of a PCI device, or of something under one.
func placeOf(dir string) (pciPlace, bool) {
	dir, err := filepath.EvalSymlinks(dir)
	for err == nil && !pciAddress.MatchString(filepath.Base(dir)) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}

	parts := strings.Split(dir, string(filepath.Separator))
	bridge := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, "pci") && strings.Contains(part, ":") })
	if err != nil || bridge < 0 {
		return pciPlace{}, false
	}
	return pciPlace{chain: parts[bridge:], numaNode: parseCount(optionalText(dir, "numa_node"))}, true
}

func (p pciPlace) address() string { return p.chain[len(p.chain)-1] }

// card is the address less the function, which tells apart the ports of one NIC.
func (p pciPlace) card() string { return strings.TrimRight(p.address(), "01234567") }

// shared counts the bridges that lie above both.
func (p pciPlace) shared(other pciPlace) (n int) {
	for n < min(len(p.chain), len(other.chain)) && p.chain[n] == other.chain[n] {
		n++
	}
	return n
}

func (p pciPlace) pathTo(other pciPlace) hardware.Path {
	switch shared := p.shared(other); {
	case shared > 1:
		return hardware.PCISwitch
	case shared == 1:
		return hardware.HostBridge
	case p.numaNode == nil || other.numaNode == nil || *p.numaNode == *other.numaNode:
		return hardware.NUMANode
	}
	return hardware.System
}

// A nic is one PCI function, with its names.
type nic struct {
	pciPlace
	name, rdmaDevice string
}

// findNICs leaves out virtual functions, whose cable is that of their parent.
func findNICs(root string) (nics []*nic) {
	byAddress := map[string]*nic{}
	find := func(class string, name func(*nic) *string) {
		members, _ := classMembers(root, class)
		slices.SortFunc(members, text.CompareNatural)
		for _, member := range members {
			place, isPCI := placeOf(filepath.Join(member, "device"))
			if !isPCI || isVirtualFunction(filepath.Join(member, "device")) {
				continue
			}

			if byAddress[place.address()] == nil {
				byAddress[place.address()] = &nic{pciPlace: place}
				nics = append(nics, byAddress[place.address()])
			}
			known := name(byAddress[place.address()])
			*known = cmp.Or(*known, filepath.Base(member))
		}
	}

	find("net", func(n *nic) *string { return &n.name })
	find("infiniband", func(n *nic) *string { return &n.rdmaDevice })
	return nics
}

// locate gives each device its NUMA node and its nearest NIC. Of NICs that are as near it
// takes one with RDMA, and then shares them out, as GPUs and NICs under one switch pair up.
func locate(root string, devices []hardware.Device) {
	if len(devices) == 0 {
		return
	}

	nics, uses := findNICs(root), map[string]int{}
	lacksRDMA := func(n *nic) int { return 1 - min(1, len(n.rdmaDevice)) }
	for i, d := range devices {
		place, isPCI := placeOf(pciDir(root, d.Address))
		if !isPCI {
			continue
		}

		devices[i].Affinity.NUMANode = place.numaNode
		if len(nics) == 0 {
			continue
		}

		nearest := slices.MinFunc(nics, func(a, b *nic) int {
			return cmp.Or(
				cmp.Compare(place.pathTo(a.pciPlace), place.pathTo(b.pciPlace)),
				place.shared(b.pciPlace)-place.shared(a.pciPlace),
				lacksRDMA(a)-lacksRDMA(b),
				uses[a.card()]-uses[b.card()],
				uses[a.address()]-uses[b.address()],
				cmp.Compare(a.address(), b.address()),
			)
		})
		uses[nearest.card()]++
		uses[nearest.address()]++

		devices[i].Affinity = hardware.Affinity{
			NUMANode: place.numaNode, NIC: nearest.name, RDMADevice: nearest.rdmaDevice, Path: place.pathTo(nearest.pciPlace),
		}
	}
}

// located returns a probe whose devices have their affinity. They are in the order of their
// addresses, so that one's failure changes no other's NIC.
func located(root string, probe hardware.Probe) hardware.Probe {
	return hardware.ProbeFunc(func(ctx context.Context) ([]hardware.Device, error) {
		devices, err := probe.Measure(ctx)
		slices.SortStableFunc(devices, func(a, b hardware.Device) int { return cmp.Compare(a.Address, b.Address) })
		locate(root, devices)
		return devices, err
	})
}
