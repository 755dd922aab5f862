package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// rootPIDNamespace is the fixed inode of the namespace that has every process.
const rootPIDNamespace = 0xEFFFFFFC

// A survey finds out who uses the machine's disks. Each search runs at most once,
// when it is first needed. A check that cannot be made fails.
type survey struct {
	drivers   func() []diskUser
	granted   func() ([]grantedDisk, error)
	processes func() ([]diskUser, error)
}

type diskUser struct{ name, place string }

// A grantedDisk is a claim, and what its path is now, if anything.
type grantedDisk struct {
	claim
	now disk
}

func newSurvey(claims *claims) *survey {
	return &survey{
		drivers:   sync.OnceValue(driverUsers),
		granted:   sync.OnceValues(func() ([]grantedDisk, error) { return grantedDisks(claims) }),
		processes: sync.OnceValues(processUsers),
	}
}

// checkKernel fails unless the agent could write the disk, and neither the
// kernel nor another grant has it. For a file that covers processes too.
func (s *survey) checkKernel(d disk) error {
	if err := d.checkUsers(s.drivers()); err != nil {
		return err
	}
	if err := s.checkGrants(d); err != nil {
		return err
	}
	if err := d.checkWritable(); err != nil {
		return err
	}

	f, err := d.openAlone(os.O_RDONLY)
	if err != nil {
		return err
	}
	return f.Close()
}

// checkGrants finds a grant of the disk under another path or device, which a
// reboot has kept from being exported.
func (s *survey) checkGrants(d disk) error {
	granted, err := s.granted()
	if err != nil {
		return err
	}
	for _, g := range granted {
		inPlace := g.now.matches(g.Identity)
		if g.Entity != d.path && ((inPlace && d.overlaps(g.now.place)) || (!inPlace && d.unique && d.matches(g.Identity))) {
			return fmt.Errorf("%s is in use by a grant made on it as %s; release that", d.path, g.Entity)
		}
	}
	return nil
}

// checkProcesses fails if a process has open a block device, or a part of it.
func (s *survey) checkProcesses(d disk) error {
	if !d.block {
		return nil
	}
	users, err := s.processes()
	if err != nil {
		return fmt.Errorf("cannot tell whether a process has %s open: %w", d.path, err)
	}
	return d.checkUsers(users)
}

func (d disk) checkUsers(users []diskUser) error {
	for _, user := range users {
		if d.overlaps(user.place) {
			return inUse(d.path, user.name)
		}
	}
	return nil
}

func inUse(path, user string) error {
	return fmt.Errorf("%s is in use by %s; free it, or take it out of paths", path, user)
}

// checkWritable opens nothing, since udev probes a disk each time a writer closes it.
func (d disk) checkWritable() error {
	if d.readOnly {
		return fmt.Errorf("%s is read-only; make it writable, or take it out of paths", d.path)
	}
	if err := unix.Access(d.path, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w; under systemd, name its folder in ReadWritePaths", d.path, err)
	}
	return nil
}

// openAlone fails for a block device that the kernel has claimed, in whole or
// in part, and for a file that anything else has open.
func (d disk) openAlone(flag int) (*os.File, error) {
	if d.block {
		f, err := os.OpenFile(d.path, flag|os.O_EXCL, 0)
		if errors.Is(err, unix.EBUSY) {
			return nil, inUse(d.path, "a mount, swap, LVM or RAID")
		}
		return f, err
	}

	f, err := os.OpenFile(d.path, flag, 0)
	if err != nil {
		return nil, err
	}

	// The kernel gives a write lease only to a file's sole user.
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	switch {
	case err == nil:
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		return f, nil
	case errors.Is(err, unix.EAGAIN):
		err = inUse(d.path, "a process, a loop device or swap")
	default:
		err = fmt.Errorf("cannot tell whether %s is in use: %w; give the agent CAP_LEASE, and keep images on a local file system", d.path, err)
	}
	return nil, errors.Join(err, f.Close())
}

// driverUsers lists the drivers that use a disk without claiming it.
func driverUsers() []diskUser {
	var users []diskUser
	add := func(name, path string) {
		// The path of a RAM disk meant something only while it was exported.
		if used, err := findDisk(path); err == nil && !strings.HasPrefix(path, "/proc/self/") {
			users = append(users, diskUser{name: name, place: used.place})
		}
	}

	for _, namespace := range glob(nvmet, "subsystems/*/namespaces/*") {
		if attribute(namespace, "enable") == "1" {
			add("the NVMe target", attribute(namespace, "device_path"))
		}
	}
	for _, loop := range glob("/sys/block/loop*") {
		add(filepath.Base(loop), attribute(loop, "loop/backing_file"))
	}
	return users
}

func grantedDisks(claims *claims) ([]grantedDisk, error) {
	held, err := claims.held()
	if err != nil {
		return nil, err
	}

	var granted []grantedDisk
	for _, file := range slices.Sorted(maps.Keys(held)) {
		if c := held[file]; filepath.IsAbs(c.Entity) && c.Identity != "" {
			now, _ := findDisk(c.Entity)
			granted = append(granted, grantedDisk{claim: c, now: now})
		}
	}
	return granted, nil
}

// processUsers lists the block devices that processes have open, by whatever name.
func processUsers() ([]diskUser, error) {
	var own unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &own); err != nil || own.Ino != rootPIDNamespace {
		return nil, errors.New("the agent does not see the machine's processes; run it in the machine's own PID namespace")
	}

	// Where /proc hides others' processes, it hides the first.
	if _, err := os.ReadDir("/proc/1/fd"); err != nil {
		return nil, unseen(err)
	}

	processes, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}

	var users []diskUser
	for _, process := range processes {
		pid := process.Name()
		if pid[0] < '0' || pid[0] > '9' {
			continue
		}

		places, err := openBlockDevices(filepath.Join("/proc", pid, "fd"))
		if err != nil && !ended(err) {
			return nil, unseen(err)
		}
		for _, place := range places {
			users = append(users, diskUser{name: "process " + pid, place: place})
		}
	}
	return users, nil
}

// openBlockDevices returns the places of those among a process's descriptors.
func openBlockDevices(dir string) (places []string, err error) {
	descriptors, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}

	for _, descriptor := range descriptors {
		path := filepath.Join(dir, descriptor.Name())
		target, err := os.Readlink(path)
		if err != nil && !ended(err) {
			return nil, err
		}

		// Only what is cached is asked for, so that a dead file server holds up nothing.
		var stat unix.Statx_t
		if !filepath.IsAbs(target) || unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat) != nil {
			continue
		}
		if stat.Mode&unix.S_IFMT != unix.S_IFBLK {
			continue
		}
		if opened, err := blockDisk(&stat); err == nil {
			places = append(places, opened.place)
		}
	}
	return places, nil
}

// ended reports whether a process or its descriptor went while it was looked at.
func ended(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) }

func unseen(err error) error {
	return fmt.Errorf("%w; give the agent CAP_SYS_PTRACE", err)
}
