package backend

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	configfs = "/sys/kernel/config"
	nvmet    = configfs + "/nvmet"
	// maxPortID is the highest ID of an nvmet port.
	maxPortID = 1<<16 - 1
)

// nvmetPorts guards the ports, which all devices of an agent share.
var nvmetPorts sync.Mutex

// A medium is what lies behind the entities of an nvme-tcp device.
type medium interface {
	entities(*claims) []Entity
	inspect(entity string) (identity string, err error)
	// identify is inspect for an entity that has been granted, and may still be exported.
	identify(entity string, exported bool) (identity string, err error)
	// verify fails if the entity is no longer what inspect saw.
	verify(entity, identity string) error
	// open calls export with a path that is valid during the call.
	open(entity string, export func(path string) error) error
	// wipe is called once the kernel has let go of the entity.
	wipe(ctx context.Context, entity, identity string) error
}

// An nvmeDevice exports each granted entity as an NVMe subsystem of its own,
// since only taking a subsystem off its port ends a live connection.
type nvmeDevice struct {
	medium
	config DeviceConfig
}

func newNVMeDevice(c DeviceConfig, claims *claims) nvmeDevice {
	if c.Kind == "memory" {
		return nvmeDevice{ramDisks{c}, c}
	}
	return nvmeDevice{&disks{config: c, claims: claims}, c}
}

func (d nvmeDevice) enumerate(ctx context.Context, claims *claims) (Inventory, error) {
	if err := d.prepare(ctx); err != nil {
		return Inventory{}, err
	}
	return Inventory{CutsOff: true, Entities: d.entities(claims)}, nil
}

func (d nvmeDevice) prepare(ctx context.Context) error {
	if err := loadModule(ctx, "nvmet-tcp", "/sys/module/nvmet_tcp"); err != nil {
		return err
	}

	nvmetPorts.Lock()
	defer nvmetPorts.Unlock()
	if !exists(nvmet) {
		if err := unix.Mount("configfs", configfs, "configfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
			return fmt.Errorf("cannot mount configfs: %w; mount it on %s", err, configfs)
		}
	}

	if d.config.AllowUnauthenticated {
		return nil
	}

	// Only a host's directory shows whether the kernel can check keys.
	probe := filepath.Join(nvmet, "hosts", nvmeNamesOf("probe", strconv.Itoa(os.Getpid())).host())
	if err := os.MkdirAll(probe, 0o755); err != nil {
		return fmt.Errorf("%w; nvme-tcp needs the agent to run as root", err)
	}
	defer os.Remove(probe)
	if !exists(probe, "dhchap_key") {
		return errors.New("this kernel cannot check tokens; boot one with CONFIG_NVME_TARGET_AUTH, or accept that with allow-unauthenticated")
	}
	return nil
}

func (d nvmeDevice) identify(g Grant, outdated claim) (string, error) {
	if outdated.Grant != "" {
		if err := (subsystem{nvmeNamesOf(outdated.Grant, "")}).remove(); err != nil {
			return "", err
		}
	}
	return d.medium.identify(g.Entity, subsystemOf(g).enabled())
}

func (d nvmeDevice) admit(ctx context.Context, g Grant, identity string) (string, error) {
	at, _ := parseListen(d.config.Listen)
	if g.Address.IsValid() {
		at = netip.AddrPortFrom(g.Address, at.Port())
	}
	if !dialable(at) {
		return "", fmt.Errorf("device %s has no address; set its listen, or have the manager assign one to a pool port", d.config.Name)
	}

	if err := d.prepare(ctx); err != nil {
		return "", err
	}
	if err := d.verify(g.Entity, identity); err != nil {
		return "", err
	}

	// The port comes last, so that nothing half-made is ever reachable.
	s := subsystemOf(g)
	if !s.enabled() {
		if err := d.open(g.Entity, s.export); err != nil {
			return "", err
		}
	}

	handle := nvmeHandle{at, !d.config.AllowUnauthenticated}
	if err := s.allow(g.Token, handle.authenticated); err != nil {
		return "", err
	}
	return "nvme-tcp " + handle.String(), s.listen(at)
}

func (d nvmeDevice) reclaim(ctx context.Context, g Grant, c claim) error {
	// Where configfs is out of sight, a live subsystem would look removed.
	if exists("/sys/module/nvmet") && !exists(nvmet) {
		if err := d.prepare(ctx); err != nil {
			return err
		}
	}
	if err := subsystemOf(g).remove(); err != nil || c.Unexported {
		return err
	}
	return d.wipe(ctx, g.Entity, c.Identity)
}

// A subsystem is one grant in the kernel's NVMe target.
type subsystem struct{ names nvmeNames }

func subsystemOf(g Grant) subsystem { return subsystem{nvmeNamesOf(g.id(), g.Host)} }

func (s subsystem) enabled() bool     { return attribute(s.namespace(), "enable") == "1" }
func (s subsystem) dir() string       { return filepath.Join(nvmet, "subsystems", s.names.subsystem()) }
func (s subsystem) namespace() string { return filepath.Join(s.dir(), "namespaces", "1") }
func (s subsystem) host() string      { return filepath.Join(nvmet, "hosts", s.names.host()) }

func (s subsystem) export(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.namespace(), 0o755); err != nil {
		return err
	}

	// Fixed identifiers let a host reconnect after the device's reboot.
	if err := ensureAttributes(s.dir(), "attr_serial", digest(s.names.subsystemID)[:20], "attr_model", "rackvane"); err != nil {
		return err
	}

	buffered := "0"
	if info.Mode().IsRegular() {
		buffered = "1" // not every file system has direct I/O
	}
	return ensureAttributes(s.namespace(),
		"device_path", path, "device_uuid", s.names.subsystemID, "buffered_io", buffered, "enable", "1")
}

func (s subsystem) allow(token string, authenticated bool) error {
	if err := os.MkdirAll(s.host(), 0o755); err != nil {
		return err
	}
	if authenticated {
		if err := setKey(s.host(), "dhchap_key", token); err != nil {
			return err
		}
	}
	return ensureLink(s.host(), filepath.Join(s.dir(), "allowed_hosts"))
}

// setKey also hides the key, which the kernel shows to every user.
func setKey(dir, name, token string) error {
	if err := os.Chmod(filepath.Join(dir, name), 0o600); err != nil {
		return err
	}
	return ensureAttributes(dir, name, dhchapKey(token))
}

// listen puts the subsystem on the port with this address, and on no other.
func (s subsystem) listen(at netip.AddrPort) error {
	nvmetPorts.Lock()
	defer nvmetPorts.Unlock()
	port, err := ensurePort(at)
	if err != nil {
		return err
	}
	if err := ensureLink(s.dir(), filepath.Join(port, "subsystems")); err != nil {
		_ = os.Remove(port)
		return fmt.Errorf("cannot listen on %s: %w; check that this machine has the address and that the port is free", at, errors.Unwrap(err))
	}
	return s.leavePorts(port)
}

func (s subsystem) leavePorts(except string) error {
	for _, link := range glob(nvmet, "ports", "*", "subsystems", s.names.subsystem()) {
		if port := filepath.Dir(filepath.Dir(link)); port != except {
			if err := ensureGone(link); err != nil {
				return err
			}
			_ = os.Remove(port) // refused while it has other subsystems
		}
	}
	return nil
}

// remove returns once the host is cut off and its last request has ended.
func (s subsystem) remove() error {
	nvmetPorts.Lock()
	err := s.leavePorts("")
	nvmetPorts.Unlock()
	if err != nil {
		return err
	}

	if exists(s.namespace()) {
		if err := setAttribute(s.namespace(), "enable", "0"); err != nil {
			return err
		}
	}
	return ensureGone(append(glob(s.dir(), "allowed_hosts", "*"), s.host(), s.namespace(), s.dir())...)
}

// ensurePort finds or makes a port. IDs belong to the whole machine, so they
// start from a hash: that keeps clear of the operator's, and finds a half-made one.
func ensurePort(at netip.AddrPort) (string, error) {
	address, service, family := at.Addr().String(), strconv.Itoa(int(at.Port())), "ipv6"
	if at.Addr().Is4() {
		family = "ipv4"
	}
	first := int(crc32.ChecksumIEEE([]byte(at.String())) % maxPortID)

	for _, port := range glob(nvmet, "ports", "*") {
		if attribute(port, "addr_trtype") == "tcp" && attribute(port, "addr_traddr") == address && attribute(port, "addr_trsvcid") == service {
			return port, nil
		}
	}

	for i := range maxPortID {
		port := filepath.Join(nvmet, "ports", strconv.Itoa(1+(first+i)%maxPortID))
		if attribute(port, "addr_traddr") != "" {
			continue
		}
		if err := os.MkdirAll(port, 0o755); err != nil {
			return "", err
		}
		return port, ensureAttributes(port, "addr_trtype", "tcp", "addr_adrfam", family, "addr_trsvcid", service, "addr_traddr", address)
	}
	return "", errors.New("every nvmet port ID is taken; remove unused ports")
}
