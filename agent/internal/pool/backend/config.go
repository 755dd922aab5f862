package backend

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

const (
	maxEntities = 4096
	nvmePort    = 4420
)

var (
	namePattern = pattern.New(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	pciPattern  = pattern.New(`^[0-9a-f]{4,5}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$`)
	kinds       = []string{"ai", "memory", "storage", "network"}
)

// A DeviceConfig is an entry of pool.devices, with the methods that check and use it.
type DeviceConfig rackvane.PoolDevice

// A HostConfig is pool.attach, likewise.
type HostConfig rackvane.PoolAttach

// A Program is the operator's own back end, which its methods run.
type Program rackvane.PoolProgram

// Validate returns a fault for each wrong entry of pool.devices. It touches no hardware.
func Validate(devices []rackvane.PoolDevice) error {
	var found faults.List
	owned := map[string]bool{}
	for i, device := range devices {
		c := DeviceConfig(device)
		if err := c.validate(); err != nil {
			found.Addf("pool.devices[%d] (%q): %w", i, c.Name, err)
			continue
		}

		for _, thing := range c.exclusive() {
			if owned[thing] {
				found.Addf("pool.devices[%d] (%q): %s is listed twice; remove one", i, c.Name, thing)
			}
			owned[thing] = true
		}
	}
	return found.Err()
}

// exclusive names what no two devices may share.
func (c DeviceConfig) exclusive() []string {
	things := []string{"name " + c.Name}
	for _, path := range c.Paths {
		things = append(things, "path "+filepath.Clean(path))
	}
	if c.Backend == "gpu" {
		things = append(things, "backend gpu")
	}
	if c.PCI != "" {
		things = append(things, "pci "+c.pciAddress())
	}
	return things
}

func (c DeviceConfig) validate() error {
	if !namePattern.MatchString(c.Name) {
		return errors.New("set name to at most 63 letters, digits, dots, dashes and underscores")
	}
	if _, err := grant.ParseSize(c.Size); err != nil {
		return err
	}

	check, ok := map[string]func() error{
		"simulated": c.validateCount,
		"nvme-tcp":  c.validateNVMe,
		"gpu":       c.validateGPU,
		"sriov":     c.validateSRIOV,
		"macvlan":   c.validateMacvlan,
		"exec":      c.validateExec,
	}[c.Backend]
	if !ok {
		return fmt.Errorf("backend is %q; set it to nvme-tcp, sriov, macvlan, exec, gpu or simulated", c.Backend)
	}

	if !slices.Contains(kinds, c.Kind) {
		return fmt.Errorf("kind is %q; set it to ai, memory, storage or network", c.Kind)
	}
	if err := c.refuseForeign(); err != nil {
		return err
	}
	return check()
}

// refuseForeign refuses a setting that this device's back end would ignore.
func (c DeviceConfig) refuseForeign() error {
	for _, s := range []struct {
		key, backend string
		set          bool
	}{
		{key: "fault-file", backend: "simulated", set: c.FaultFile != ""},
		{key: "no-cut-off", backend: "simulated", set: c.NoCutOff},
		{key: "paths", backend: "nvme-tcp", set: len(c.Paths) > 0},
		{key: "listen", backend: "nvme-tcp", set: c.Listen != ""},
		{key: "allow-unauthenticated", backend: "nvme-tcp", set: c.AllowUnauthenticated},
		{key: "pci", backend: "sriov", set: c.PCI != ""},
		{key: "driver", backend: "sriov", set: c.Driver != ""},
		{key: "parent", backend: "macvlan", set: c.Parent != ""},
		{key: "program", backend: "exec", set: c.Program.Name != "" || len(c.Program.Command) > 0},
	} {
		if s.set && s.backend != c.Backend {
			return fmt.Errorf("%s is a setting of backend %s, not of %s; remove it", s.key, s.backend, c.Backend)
		}
	}
	return nil
}

func (c DeviceConfig) validateCount() error {
	if c.Entities < 1 || c.Entities > maxEntities {
		return fmt.Errorf("entities is %d; set it to a number from 1 to %d", c.Entities, maxEntities)
	}
	return nil
}

func (c DeviceConfig) validateNVMe() error {
	if _, err := parseListen(c.Listen); err != nil {
		return err
	}

	switch c.Kind {
	case "memory":
		if len(c.Paths) > 0 {
			return errors.New("kind memory makes its own RAM disks; remove paths, or set kind to storage")
		}
		if c.size() < 1<<20 {
			return errors.New("set size to that of each RAM disk, 1MiB or more, such as 16GiB")
		}
		return c.validateCount()
	case "storage":
		return c.validatePaths()
	}
	return fmt.Errorf("nvme-tcp serves no %s entities; set kind to memory or storage", c.Kind)
}

func (c DeviceConfig) validatePaths() error {
	if len(c.Paths) == 0 || len(c.Paths) > maxEntities {
		return fmt.Errorf("set paths to the files or disks to hand out, from 1 to %d of them", maxEntities)
	}
	if c.Size != "" || c.Entities != 0 && c.Entities != len(c.Paths) {
		return errors.New("each of paths is one entity, of its own size; remove entities and size")
	}

	for _, path := range c.Paths {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("path %q is relative; give it from the root, such as /dev/disk/by-id/NAME", path)
		}
	}
	return nil
}

func (c DeviceConfig) validateGPU() error {
	if c.Kind != "ai" {
		return fmt.Errorf("gpu serves no %s entities; set kind to ai", c.Kind)
	}
	if c.Entities != 0 || c.Size != "" || c.Model != "" {
		return errors.New("the GPUs are measured; remove entities, size and model")
	}
	return nil
}

func (c DeviceConfig) validateSRIOV() error {
	if !pciPattern.MatchString(c.pciAddress()) {
		return fmt.Errorf("pci is %q; set it to the physical function's address from lspci -D, such as \"0000:3b:00.0\"", c.PCI)
	}
	if !namePattern.MatchString(c.Driver) {
		return fmt.Errorf("driver is %q; set it to vfio-pci, or to the virtual functions' own driver, such as iavf", c.Driver)
	}
	return c.validateCount()
}

func (c DeviceConfig) validateMacvlan() error {
	if c.Kind != "network" {
		return fmt.Errorf("macvlan serves no %s entities; set kind to network", c.Kind)
	}
	if c.Parent == "" {
		return errors.New("set parent to the interface to share, such as eth1")
	}
	return c.validateCount()
}

func (c DeviceConfig) validateExec() error {
	if c.Entities != 0 {
		return errors.New("the program enumerates the entities; remove entities")
	}
	return Program(c.Program).validate()
}

func (p Program) validate() error {
	switch {
	case !namePattern.MatchString(p.Name):
		return errors.New("set the program's name, by which hosts know it, to letters, digits, dots, dashes and underscores")
	case len(p.Command) == 0 || !filepath.IsAbs(p.Command[0]):
		return errors.New("set the program's command to a list of its absolute path and its arguments; no shell reads it")
	case p.Timeout != 0 && p.Timeout < time.Millisecond:
		return fmt.Errorf("the program's timeout is %v; give it a unit, such as 30s", p.Timeout)
	}
	return nil
}

// Validate returns every fault in pool.attach.
func (c HostConfig) Validate() error {
	var found faults.List
	for _, network := range c.Networks {
		if _, err := netip.ParsePrefix(network); err != nil {
			found.Addf("pool.attach.networks has %q; write a prefix, such as 10.9.0.0/16", network)
		}
	}
	if c.Namespace != "" && !filepath.IsAbs(c.Namespace) {
		found.Addf("pool.attach.namespace is %q; give its path, such as /run/netns/NAME", c.Namespace)
	}

	seen := map[string]bool{}
	for i, p := range c.Programs {
		if err := Program(p).validate(); err != nil {
			found.Addf("pool.attach.programs[%d]: %w", i, err)
		} else if seen[p.Name] {
			found.Addf("pool.attach.programs lists %s twice; remove one", p.Name)
		}
		seen[p.Name] = true
	}
	return found.Err()
}

// pciAddress spells the address as sysfs does; plain lspci omits the domain.
func (c DeviceConfig) pciAddress() string {
	if strings.Count(c.PCI, ":") == 1 {
		return "0000:" + strings.ToLower(c.PCI)
	}
	return strings.ToLower(c.PCI)
}

// size is for validated settings.
func (c DeviceConfig) size() uint64 {
	n, _ := grant.ParseSize(c.Size)
	return n
}

// parseListen reads ADDRESS, ADDRESS:PORT, :PORT or nothing.
func parseListen(s string) (netip.AddrPort, error) {
	if s == "" {
		return netip.AddrPortFrom(netip.Addr{}, nvmePort), nil
	}
	if digits, ok := strings.CutPrefix(s, ":"); ok {
		if port, err := strconv.ParseUint(digits, 10, 16); err == nil && port != 0 {
			return netip.AddrPortFrom(netip.Addr{}, uint16(port)), nil
		}
	}

	at, err := netip.ParseAddrPort(s)
	if err != nil {
		addr, _ := netip.ParseAddr(s)
		at = netip.AddrPortFrom(addr, nvmePort)
	}
	if !dialable(at) {
		return at, fmt.Errorf("listen is %q; set it to the one IP address at which hosts reach this machine, such as \"10.9.0.1:4420\"", s)
	}
	return at, nil
}

func dialable(at netip.AddrPort) bool {
	addr := at.Addr()
	return at.Port() != 0 && addr.Zone() == "" && (addr.IsGlobalUnicast() || addr.IsLoopback())
}

// numbered returns the entities 0, 1, ... of a device that is carved evenly.
func (c DeviceConfig) numbered() []Entity {
	entities, size := make([]Entity, c.Entities), c.size()
	for i := range entities {
		name := strconv.Itoa(i)
		entities[i] = Entity{Name: name, Kind: c.Kind, Size: size, Model: c.Model, Identity: text.Digest(c.Backend, c.Name, name)}
	}
	return entities
}

// number is the inverse of numbered.
func (c DeviceConfig) number(entity string) (int, error) {
	i, err := strconv.Atoi(entity)
	if err != nil || i < 0 || i >= c.Entities || strconv.Itoa(i) != entity {
		return 0, fmt.Errorf("device %s has no entity %q", c.Name, entity)
	}
	return i, nil
}
