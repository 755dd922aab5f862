package backend

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/testenv/guest"
	"github.com/rackvane/rackvane/internal/text"
)

// TestKernel changes its kernel, so it runs only in the guest of testbed/poolkernel.
func TestKernel(t *testing.T) {
	if !guest.Inside() {
		t.Skip("testbed/poolkernel runs this in its guest")
	}
	t.Run("memory", testMemory)
	t.Run("storage", testStorage)
	t.Run("disks in use", testDisksInUse)
	t.Run("never exported", testNeverExported)
	t.Run("lost claims", testLostClaims)
	t.Run("sriov", testSRIOV)
	if left := glob(nvmet, "*", "*"); len(left) > 0 {
		t.Errorf("left in the target: %v", left)
	}
}

func write(t *testing.T, device string) {
	t.Helper()
	f, err := os.OpenFile(device, os.O_WRONLY, 0)
	must(t, err)
	defer f.Close()
	_, err = f.Write(filling)
	must(t, err)
	must(t, f.Sync())
}

// zeroOut does as mkfs does, though memory has no such operation of its own.
func zeroOut(t *testing.T, device string) {
	t.Helper()
	f, err := os.OpenFile(device, os.O_WRONLY, 0)
	must(t, err)
	defer f.Close()
	must(t, unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_ZERO_RANGE, 0, int64(len(filling))))
	wantContent(t, device, make([]byte, len(filling)))
}

func testMemory(t *testing.T) {
	r := newRig(t, DeviceConfig{Backend: "nvme-tcp", Kind: "memory", Entities: 2, Size: "1MiB", Listen: "127.0.0.1"})
	if got := r.enumerate(); !got.CutsOff || got.SameMachine || got.Entities[0] != (Entity{Name: "0", Kind: "memory", Size: 1 << 20, Model: "RAM disk", Identity: text.Digest("nvme-tcp", "dev0", "0")}) {
		t.Errorf("got %+v", got)
	}
	// This grant keeps the port open, so that refusals come from the target.
	g := r.newGrant("1", 1)
	a := r.grant(g)
	r.testContract("0", func(local string) bool { return exists(local) })

	write(t, r.attach(a))
	for _, key := range append(glob(nvmet, "hosts/*/dhchap_key"), glob("/sys/class/nvme/*/dhchap_secret")...) {
		if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("others can read %s: %v", key, err)
		}
	}
	g.Token = "adopted"
	wantContent(t, r.attach(r.grant(g)), filling)
	g.Address = netip.MustParseAddr("::1")
	a = r.grant(g)
	wantContent(t, r.attach(a), filling)
	zeroOut(t, r.attach(a))
	r.detach(a)

	// A reboot shows as another machine identity.
	claims := &r.deviceSide().(*claimedDevice).claims
	must(t, claims.save(claim{Entity: "1", Grant: g.id(), Identity: "an earlier boot"}))
	if fault := r.enumerate().Entities[1].Fault; !strings.Contains(fault, "rebooted") {
		t.Errorf("after a reboot, the fault is %q", fault)
	}
	r.revoke(g)

	r.device.Listen = ""
	g = r.newGrant("0", 3)
	_, err := r.deviceSide().Grant(t.Context(), g)
	wantError(t, err, "has no address")
	r.revoke(g)

	r.device.Size = "1TiB"
	_, err = r.deviceSide().Grant(t.Context(), g)
	wantError(t, err, "of memory is available")
}

func loopDevice(t *testing.T, file string) string {
	guest.Run(t, "modprobe", "loop")
	device := strings.TrimSpace(guest.Run(t, "losetup", "-f"))
	guest.Run(t, "losetup", device, file)
	t.Cleanup(func() { guest.Run(t, "losetup", "-d", device) })
	return device
}

func testStorage(t *testing.T) {
	paths := []string{filledFile(t), loopDevice(t, filledFile(t))}
	r := newRig(t, DeviceConfig{Backend: "nvme-tcp", Kind: "storage", Paths: paths, Listen: "127.0.0.1:4421"})
	for i, path := range paths {
		r.device.AllowUnauthenticated = i == 1
		g := r.newGrant(path, 1)
		r.revoke(g)
		a := r.grant(g)
		wantContent(t, r.attach(a), filling)
		r.detach(a)

		// A reboot empties the target; the grant comes back, and the wipe is still owed.
		s := subsystemOf(g)
		must(t, s.remove())
		wantContent(t, r.attach(r.grant(g)), filling)
		r.detach(a)
		must(t, s.remove())
		r.revoke(g)
		wantContent(t, path, make([]byte, len(filling)))
	}
}

func testDisksInUse(t *testing.T) {
	backing, exported := filledFile(t), loopDevice(t, filledFile(t))
	claimed, opened := loopDevice(t, backing), loopDevice(t, filledFile(t))
	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(exported, alias))
	// O_EXCL is the claim that a mount makes.
	for path, flag := range map[string]int{claimed: os.O_EXCL, opened: os.O_RDONLY} {
		f, err := os.OpenFile(path, flag, 0)
		must(t, err)
		defer f.Close()
	}
	r := newRig(t, DeviceConfig{Backend: "nvme-tcp", Kind: "storage", Paths: []string{backing, claimed, opened, alias, exported}, Listen: "127.0.0.1"})
	r.grant(r.newGrant(exported, 1))
	defer r.revoke(r.newGrant(exported, 1))

	d := r.deviceSide()
	for i, user := range []string{"loop", "a mount", "process", "the NVMe target"} {
		g := r.newGrant(r.device.Paths[i], 1)
		_, err := d.Grant(t.Context(), g)
		wantError(t, err, "in use by "+user)
		if inventory, _ := d.Enumerate(t.Context()); inventory.Entities[i].Fault != err.Error() {
			t.Errorf("got %+v", inventory.Entities[i])
		}
		r.revoke(g)
		wantContent(t, g.Entity, filling)
	}

	// A restored state-dir has the claim of a grant before the one that is exported.
	claims, earlier := &d.(*claimedDevice).claims, r.newGrant(exported, 0)
	current, err := claims.load(exported)
	must(t, err)
	must(t, claims.save(claim{Entity: exported, Grant: earlier.id(), Identity: current.Identity}))
	wantError(t, d.Revoke(t.Context(), earlier), "in use by the NVMe target")
	wantContent(t, exported, filling)
	must(t, claims.save(current))
}

func testNeverExported(t *testing.T) {
	path := filledFile(t)
	r := newRig(t, DeviceConfig{Backend: "nvme-tcp", Kind: "storage", Paths: []string{path}, Listen: "192.0.2.1"})
	g := r.newGrant(path, 1)
	_, err := r.deviceSide().Grant(t.Context(), g)
	wantError(t, err, "cannot listen")
	r.revoke(g)
	wantContent(t, path, filling)
}

func testLostClaims(t *testing.T) {
	path := filledFile(t)
	r := newRig(t, DeviceConfig{Backend: "nvme-tcp", Kind: "storage", Paths: []string{path}, Listen: "127.0.0.1"})
	identity, g := r.enumerate().Entities[0].Identity, r.newGrant(path, 1)
	r.grant(g)

	// The manager's word stands in for the claim, to go on and to wipe, but only on that disk.
	r.env.StateDir, g.Identity = t.TempDir(), identity
	a := r.grant(g)
	wantContent(t, r.attach(a), filling)
	r.detach(a)

	r.env.StateDir, g.Identity = t.TempDir(), "another disk"
	wantError(t, r.deviceSide().Revoke(t.Context(), g), "not what was granted")
	wantContent(t, path, filling)

	g.Identity = identity
	r.revoke(g)
	wantContent(t, path, make([]byte, len(filling)))

	// A disk that has taken a granted one's place is left as it is.
	g = r.newGrant(path, 2)
	r.grant(g)
	must(t, os.Rename(filledFile(t), path))
	g.Replaced = true
	r.revoke(g)
	wantContent(t, path, filling)
	if fault := r.enumerate().Entities[0].Fault; fault != "" {
		t.Errorf("the new disk has the fault %q", fault)
	}
}

func testSRIOV(t *testing.T) {
	guest.Run(t, "modprobe", "nvme")
	r := newRig(t, DeviceConfig{Backend: "sriov", Kind: "ai", Entities: 5, PCI: "01:00.0", Driver: "pci-stub"})
	_, err := r.deviceSide().Enumerate(t.Context())
	wantError(t, err, "at most 4")
	r.device.Entities = 2
	if got := r.enumerate(); !got.SameMachine || got.Entities[1] != (Entity{Name: "1", Kind: "ai", Model: "1b36:0010", Identity: text.Digest("sriov", "0000:01:00.2")}) {
		t.Errorf("got %+v", got)
	}
	defer func() { must(t, setAttribute(function("0000:01:00.0").dir(), "sriov_numvfs", "0")) }()
	r.testContract("0", func(local string) bool { return function(local).driver() == "pci-stub" })

	g := r.newGrant("1", 1)
	vf := function(r.attach(r.grant(g)))
	r.revoke(g)
	if vf.driver() != "" {
		t.Error("revoking left the function bound")
	}

	must(t, vf.bind(t.Context(), "pci-stub"))
	g = r.newGrant("1", 2)
	_, err = r.deviceSide().Grant(t.Context(), g)
	wantError(t, err, "in use by driver pci-stub")
	r.revoke(g)
	if vf.driver() == "" {
		t.Error("a refused grant unbound the operator's function")
	}

	r.device.Entities = 3
	_, err = r.deviceSide().Enumerate(t.Context())
	wantError(t, err, "2 virtual functions already")
}
