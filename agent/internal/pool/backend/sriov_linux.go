package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	pciBus = "/sys/bus/pci"
	// ticketDir is shared by the agents of a machine, and empty after a reboot.
	ticketDir     = "/run/rackvane/sriov"
	ticketVersion = 1
)

// A ticket is the device's word that a host may bind a virtual function.
type ticket struct {
	Holder string `json:"holder"`
	Seal   string `json:"seal"`
	Driver string `json:"driver"`
}

// A function is a PCI function, by its address.
type function string

func (f function) dir() string        { return filepath.Join(pciBus, "devices", string(f)) }
func (f function) driver() string     { return linkName(f.dir(), "driver") }
func (f function) ticketPath() string { return filepath.Join(ticketDir, string(f)+".json") }

// locked calls do with the function's ticket, while no other agent acts on it.
func (f function) locked(do func(ticket) error) error {
	if err := os.MkdirAll(ticketDir, 0o700); err != nil {
		return fmt.Errorf("%w; sriov needs the agent to run as root", err)
	}

	lock, err := os.Create(filepath.Join(ticketDir, string(f)+".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}

	var t ticket
	if _, err := statefile.Load(f.ticketPath(), ticketVersion, &t); err != nil {
		return err
	}
	return do(t)
}

func (f function) bind(ctx context.Context, driver string) error {
	if f.driver() == driver {
		return nil
	}
	if err := loadModule(ctx, driver, filepath.Join(pciBus, "drivers", driver)); err != nil {
		return err
	}

	if err := f.unbind(); err != nil {
		return err
	}
	if err := setAttribute(f.dir(), "driver_override", driver); err != nil {
		return err
	}
	if err := setAttribute(pciBus, "drivers_probe", string(f)); err != nil {
		return err
	}

	if f.driver() != driver { // a failed probe is no failed write
		return fmt.Errorf("driver %s did not take %s; see the kernel's log, and for vfio-pci turn the IOMMU on", driver, f)
	}
	return nil
}

// unbind blocks for as long as a virtual machine holds the function.
func (f function) unbind() error {
	if f.driver() != "" {
		if err := setAttribute(f.dir(), "driver/unbind", string(f)); err != nil {
			return err
		}
	}
	return setAttribute(f.dir(), "driver_override", "")
}

// An sriovDevice hands out the virtual functions of one physical function.
type sriovDevice struct{ config DeviceConfig }

func (d sriovDevice) physical() function { return function(d.config.pciAddress()) }

// carve creates the virtual functions, with no driver. It never removes any.
func (d sriovDevice) carve() error {
	pf, want := d.physical(), strconv.Itoa(d.config.Entities)
	total, _ := strconv.Atoi(attribute(pf.dir(), "sriov_totalvfs"))
	switch have := attribute(pf.dir(), "sriov_numvfs"); {
	case !exists(pf.dir()):
		return fmt.Errorf("there is no PCI function %s; set pci to an address from lspci -D", pf)
	case total == 0:
		return fmt.Errorf("%s offers no virtual functions; turn SR-IOV on in its firmware", pf)
	case total < d.config.Entities:
		return fmt.Errorf("%s has at most %d virtual functions; lower entities", pf, total)
	case have != "0" && have != want:
		return fmt.Errorf("%s has %s virtual functions already; set entities to that, or write 0 to its sriov_numvfs", pf, have)
	}

	if err := ensureAttributes(pf.dir(), "sriov_drivers_autoprobe", "0", "sriov_numvfs", want); err != nil {
		return fmt.Errorf("%w; the agent must be root, and the driver of %s loaded", err, pf)
	}
	return nil
}

func (d sriovDevice) virtual(entity string) (function, error) {
	if _, err := d.config.number(entity); err != nil {
		return "", err
	}
	address := linkName(d.physical().dir(), "virtfn"+entity)
	if address == "" {
		return "", fmt.Errorf("%s has lost virtual function %s", d.physical(), entity)
	}
	return function(address), nil
}

func (d sriovDevice) enumerate(_ context.Context, claims *claims) (Inventory, error) {
	if err := d.carve(); err != nil {
		return Inventory{}, err
	}

	pf, entities := d.physical().dir(), d.config.numbered()
	model := fmt.Sprintf("%s:%04s", strings.TrimPrefix(attribute(pf, "vendor"), "0x"), attribute(pf, "sriov_vf_device"))
	claims.examine(entities, func(e *Entity, c claim) error {
		e.Model = cmp.Or(e.Model, model)
		vf, err := d.virtual(e.Name)
		if err != nil {
			e.Identity = ""
			return err
		}

		e.Identity = text.Digest("sriov", string(vf))
		if c.Grant != "" {
			return nil
		}
		return vf.checkUnused()
	})

	// vfio-pci lets go only when its user does.
	return Inventory{SameMachine: true, CutsOff: d.config.Driver != "vfio-pci", Entities: entities}, nil
}

// measuredAs has a virtual function share the fate of its physical one.
func (d sriovDevice) measuredAs(entity string) []string {
	vf, _ := d.virtual(entity)
	return []string{string(vf), string(d.physical())}
}

func (f function) checkUnused() error {
	if driver := f.driver(); driver != "" {
		return fmt.Errorf("%s is in use by driver %s; unbind it", f, driver)
	}
	if !exists(f.dir(), "reset") {
		return fmt.Errorf("%s cannot be reset, so it is not safe to pass on", f)
	}
	return nil
}

func (d sriovDevice) inspect(entity string) (string, error) {
	vf, err := d.carved(entity)
	if err != nil {
		return "", err
	}
	return string(vf), vf.checkUnused()
}

func (d sriovDevice) identify(g Grant, _ claim) (string, error) {
	vf, err := d.carved(g.Entity)
	return string(vf), err
}

func (d sriovDevice) carved(entity string) (function, error) {
	if err := d.carve(); err != nil {
		return "", err
	}
	return d.virtual(entity)
}

// claimed fails if the entity is no longer the function that was granted.
func (d sriovDevice) claimed(entity, identity string) (function, error) {
	vf, err := d.carved(entity)
	if err == nil && string(vf) != identity {
		err = fmt.Errorf("entity %s was %s when it was granted, and is %s now; set pci as it was until it is released", entity, identity, vf)
	}
	return vf, err
}

func (d sriovDevice) admit(_ context.Context, g Grant, identity string) (string, error) {
	vf, err := d.claimed(g.Entity, identity)
	if err != nil {
		return "", err
	}
	want := ticket{Holder: g.holder(), Seal: g.seal(), Driver: d.config.Driver}
	return "sriov " + string(vf), vf.locked(func(t ticket) error {
		if t.Holder != "" && t.Holder != want.Holder {
			return ErrHeld
		}
		return statefile.Save(vf.ticketPath(), ticketVersion, want)
	})
}

func (d sriovDevice) reclaim(_ context.Context, g Grant, c claim) error {
	if g.Replaced {
		return nil
	}

	vf, err := d.claimed(g.Entity, c.Identity)
	if err != nil {
		return err
	}

	return vf.locked(func(t ticket) error {
		if t.Holder != "" && t.Holder != g.holder() {
			return nil // another agent that lists this function granted it first
		}

		if err := errors.Join(ensureGone(vf.ticketPath()), vf.unbind()); err != nil {
			return err
		}
		if err := setAttribute(vf.dir(), "reset", "1"); err != nil {
			return fmt.Errorf("cannot reset %s: %w", vf, errors.Unwrap(err))
		}
		return nil
	})
}

// An sriovHost binds only functions that an agent of this machine has granted to it.
type sriovHost struct{}

func virtualFunction(handle string) (function, bool) {
	vf := function(handle)
	return vf, pciPattern.MatchString(handle) && exists(vf.dir(), "physfn")
}

func (sriovHost) Attach(ctx context.Context, a Attachment) (string, error) {
	vf, ok := virtualFunction(a.Handle)
	if !ok {
		return "", fmt.Errorf("%.32q is no virtual function of this machine", a.Handle)
	}
	return string(vf), vf.locked(func(t ticket) error {
		if t.Seal != a.seal() {
			return fmt.Errorf("%w; both agents must see the same %s", ErrRefused, ticketDir)
		}
		return vf.bind(ctx, t.Driver)
	})
}

func (sriovHost) Detach(_ context.Context, a Attachment) error {
	vf, ok := virtualFunction(a.Handle)
	if !ok {
		return nil
	}
	return vf.locked(func(t ticket) error {
		if t.Holder != a.holder() {
			return nil
		}
		return vf.unbind()
	})
}
