package poolkernel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/testenv/guest"
)

var unitFiles = []string{"../../packaging/systemd/rackvane-agent.service", "../../packaging/systemd/drop-ins/pool.conf"}

var capabilities = map[string]int{
	"CAP_DAC_OVERRIDE": unix.CAP_DAC_OVERRIDE,
	"CAP_LEASE":        unix.CAP_LEASE,
	"CAP_NET_ADMIN":    unix.CAP_NET_ADMIN,
	"CAP_NET_RAW":      unix.CAP_NET_RAW,
	"CAP_SYSLOG":       unix.CAP_SYSLOG,
	"CAP_SYS_ADMIN":    unix.CAP_SYS_ADMIN,
	"CAP_SYS_MODULE":   unix.CAP_SYS_MODULE,
	"CAP_SYS_PTRACE":   unix.CAP_SYS_PTRACE,
}

// packaged starts a process with only the capabilities of the agent's unit and
// its pool drop-in, less those given.
func packaged(t *testing.T, less ...string) place {
	var kept []int
	for _, file := range unitFiles {
		for _, line := range regexp.MustCompile(`(?m)^CapabilityBoundingSet=(.*)`).FindAllStringSubmatch(read(t, filepath.Base(file)), -1) {
			for name := range strings.FieldsSeq(line[1]) {
				number, known := capabilities[name]
				if !known {
					t.Fatalf("%s gives %s, which this test does not know", file, name)
				}
				if !slices.Contains(less, name) {
					kept = append(kept, number)
				}
			}
		}
	}

	return func(cmd *exec.Cmd) error {
		started := make(chan error)
		go func() {
			runtime.LockOSThread() // The bounding set is the thread's, which ends with this goroutine.
			var err error
			for number := range unix.CAP_LAST_CAP + 1 {
				if !slices.Contains(kept, number) {
					err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(number), 0, 0, 0))
				}
			}
			if err == nil {
				err = cmd.Start()
			}
			started <- err
		}()
		return <-started
	}
}

func image(t *testing.T, path string) string {
	must(t, os.WriteFile(path, filling, 0o600))
	return path
}

func loopDevice(t *testing.T, file string) string {
	guest.Run(t, "modprobe", "loop")
	device := strings.TrimSpace(guest.Run(t, "losetup", "-f"))
	guest.Run(t, "losetup", device, file)
	t.Cleanup(func() { guest.Run(t, "losetup", "-d", device) })
	return device
}

func lending(paths ...string) string {
	return fmt.Sprintf(`host: true, interval: 200ms, devices: [{name: ssd0, backend: nvme-tcp, kind: storage, listen: 127.0.0.1, paths: [%s]}]`, strings.Join(paths, ", "))
}

func (d *domain) awaitEntity(name, state, reason string) {
	d.t.Helper()
	d.await(fmt.Sprintf("%s that is %s (%s)", name, state, reason), func(l listing) bool {
		return slices.ContainsFunc(l.Entities, func(e entity) bool {
			return e.Name == name && e.State == state && strings.Contains(e.Reason, reason) && (reason != "" || e.Reason == "")
		})
	})
}

func testAPassingFault(t *testing.T) {
	d := newDomain(t, "rackvane")
	disk, link := loopDevice(t, image(t, filepath.Join(d.dir, "disk"))), filepath.Join(d.dir, "by-id")
	must(t, os.Symlink(disk, link))
	box := d.agent(packaged(t), "box", "127.0.0.1:9339", lending(link))
	d.collector("", box)
	d.awaitEntity(link, "free", "")
	held := d.allocate("box", "storage")

	// The link goes while the agent runs, and is still away when it next starts.
	must(t, os.Remove(link))
	d.awaitEntity(link, "active", "no such file")
	box.kill()
	d.awaitEntity(link, "active", "unreachable")
	d.agents--
	d.agent(packaged(t), "box", box.address, lending(link))
	d.awaitEntity(link, "active", "no such file")

	must(t, os.Symlink(disk, link))
	d.awaitEntity(link, "active", "")
	if read(t, held.LocalDevice) != string(filling) {
		t.Error("the holder has lost its data")
	}

	d.pool("release --id box-storage")
	if read(t, disk) != string(zeros) {
		t.Error("the release left the data")
	}
}

func testDisksInUse(t *testing.T) {
	d := newDomain(t, "rackvane")
	opened := loopDevice(t, image(t, filepath.Join(d.dir, "disk")))
	running := image(t, filepath.Join(d.dir, "vm.img"))
	must(t, os.Chown(running, 1000, 1000))
	for _, path := range []string{opened, running} {
		f, err := os.Open(path)
		must(t, err)
		defer f.Close()
	}

	// This is how ProtectSystem shows a folder that ReadWritePaths lacks.
	folder := t.TempDir()
	protected := image(t, filepath.Join(folder, "1.img"))
	must(t, unix.Mount(folder, folder, "", unix.MS_BIND, ""))
	defer unix.Unmount(folder, unix.MNT_DETACH) //nolint:errcheck // the guest is thrown away
	must(t, unix.Mount("", folder, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))

	settings := lending(opened, running, protected)
	box := d.agent(packaged(t), "box", "127.0.0.1:9339", settings)
	d.collector("", box)
	refused := func(reasons map[string]string) {
		for path, reason := range reasons {
			d.awaitEntity(path, "unavailable", reason)
		}
		if _, err := d.try("allocate --id job --host box --kind storage"); err == nil {
			t.Error("a disk was granted")
		}
	}
	refused(map[string]string{opened: "in use by process", running: "in use by a process", protected: "ReadWritePaths"})

	box.kill()
	d.agents--
	d.agent(packaged(t, "CAP_LEASE", "CAP_SYS_PTRACE"), "box", box.address, settings)
	refused(map[string]string{opened: "CAP_SYS_PTRACE", running: "CAP_LEASE"})

	for _, path := range []string{opened, running, protected} {
		if read(t, path) != string(filling) {
			t.Errorf("%s was wiped", path)
		}
	}
}
