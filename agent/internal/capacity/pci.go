package capacity

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// PCI vendors, and the first four digits of PCI classes.
const (
	vendorAMD    = "0x1002"
	vendorNVIDIA = "0x10de"
	vendorHabana = "0x1da3"

	classVGA         = "0x0300"
	class3D          = "0x0302"
	classDisplay     = "0x0380"
	classAccelerator = "0x1200"
)

var pciAddress = pattern.New(`([[:xdigit:]]{1,8}):([[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7])`)

// findPCIAddress returns the first PCI address in s, spelled as Linux does.
func findPCIAddress(s string) (string, bool) {
	match := pciAddress.FindStringSubmatch(s)
	if match == nil {
		return "", false
	}
	domain, _ := strconv.ParseUint(match[1], 16, 32)
	return fmt.Sprintf("%04x:%s", domain, strings.ToLower(match[2])), true
}

func pciDir(root, address string) string { return filepath.Join(root, "sys/bus/pci/devices", address) }

func pciClass(dir string) string {
	class := optionalText(dir, "class")
	return class[:min(len(class), len(classVGA))]
}

func isVirtualFunction(dir string) bool { return linkName(dir, "physfn") != "" }

// A pciBus finds the devices that failed as their driver started. They are on the bus, and in no list.
type pciBus struct {
	root    string
	vendors map[string]string // By address, since a server has hundreds.
}

func newPCIBus(root string) pciBus { return pciBus{root: root, vendors: map[string]string{}} }

// A family is one vendor's devices.
type family struct {
	class  hardware.Class
	vendor string
	// drivers are those under which a device should be listed. With any other, such as vfio-pci, it is somebody else's.
	drivers []string
	// pciClasses are those of devices that only compute. A VGA card counts only if its like is listed.
	pciClasses []string
}

// unlisted returns a failed device for each of a family that the bus has and a list lacks.
func (b pciBus) unlisted(f family, listed []hardware.Device) (missing []hardware.Device) {
	entries, _ := os.ReadDir(pciDir(b.root, ""))
	for _, entry := range entries {
		address, dir := entry.Name(), pciDir(b.root, entry.Name())
		if b.vendors[address] == "" {
			b.vendors[address] = optionalText(dir, "vendor")
		}
		if b.vendors[address] != f.vendor || slices.ContainsFunc(listed, func(d hardware.Device) bool { return d.Address == address }) {
			continue
		}

		isAlike := func(d hardware.Device) bool {
			return optionalText(pciDir(b.root, d.Address), "device") == optionalText(dir, "device")
		}
		computes := slices.Contains(f.pciClasses, pciClass(dir)) || pciClass(dir) == classVGA && slices.ContainsFunc(listed, isAlike)
		if driver := linkName(dir, "driver"); computes && !isVirtualFunction(dir) && (driver == "" || slices.Contains(f.drivers, driver)) {
			missing = append(missing, hardware.Device{
				Name: address, Address: address, Class: f.class,
				Fault: "it is on the PCI bus, but " + cmp.Or(driver, "its driver") + " does not list it",
			})
		}
	}
	return missing
}
