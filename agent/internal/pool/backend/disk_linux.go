package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// wipeStep is how much is zeroed between two looks at the context.
const wipeStep = 64 << 20

// disks are the operator's files and block devices. An entity's name is its path.
type disks struct {
	config DeviceConfig
	// opened has the paths that a process was last seen to hold. Searching all
	// processes is too slow for every enumeration of every disk.
	opened sync.Map
	// wiped has, by path, the offset at which an interrupted wipe goes on.
	wiped sync.Map
}

func (d *disks) entities(claims *claims) []Entity {
	entities := make([]Entity, len(d.config.Paths))
	for i, path := range d.config.Paths {
		entities[i] = Entity{Name: path, Kind: d.config.Kind, Model: d.config.Model}
	}
	users := kernelUsers()
	claims.examine(entities, func(e *Entity, c claim) error {
		found, err := findDisk(e.Name)
		if err != nil {
			return err
		}
		e.Size, e.Model = found.size, cmp.Or(e.Model, found.model)
		if c.Grant != "" {
			return found.is(c.Identity)
		}
		_, suspect := d.opened.Load(e.Name)
		return d.checkUnused(found, users, suspect)
	})
	return entities
}

func (d *disks) find(entity string) (disk, error) {
	if !slices.Contains(d.config.Paths, entity) {
		return disk{}, fmt.Errorf("%q is not among the paths of device %s; list it there", entity, d.config.Name)
	}
	return findDisk(entity)
}

func (d *disks) inspect(entity string) (string, error) {
	found, err := d.find(entity)
	if err != nil {
		return "", err
	}
	d.wiped.Delete(entity)
	return found.identity, d.checkUnused(found, kernelUsers(), true)
}

func (d *disks) verify(entity, identity string) error {
	found, err := d.find(entity)
	if err != nil {
		return err
	}
	return found.is(identity)
}

// exporting makes checking and exporting one step, for two names of one disk.
var exporting sync.Mutex

// open inspects again, since a reboot may have mounted what the holder wrote.
func (d *disks) open(entity string, export func(string) error) error {
	exporting.Lock()
	defer exporting.Unlock()
	if _, err := d.inspect(entity); err != nil {
		return err
	}
	return export(entity)
}

func (d *disks) checkUnused(found disk, users []diskUser, searchProcesses bool) error {
	if err := found.checkUsers(users); err != nil {
		return err
	}
	f, err := found.openAlone(os.O_RDONLY)
	if err != nil {
		return err
	}
	if err := f.Close(); err != nil || !found.block || !searchProcesses {
		return err
	}
	node, _ := filepath.EvalSymlinks(found.path)
	for _, fd := range glob("/proc/[0-9]*/fd/*") {
		if target, err := os.Readlink(fd); err == nil && target == node {
			d.opened.Store(found.path, true)
			return inUse(found.path, "process "+strings.Split(fd, "/")[2])
		}
	}
	d.opened.Delete(found.path)
	return nil
}

func inUse(path, user string) error {
	return fmt.Errorf("%s is in use by %s; free it, or take it out of paths", path, user)
}

func (d *disks) wipe(ctx context.Context, entity, identity string) error {
	found, err := d.find(entity)
	if err == nil {
		// A claim from a restored state-dir may be older than the disk's export.
		err = cmp.Or(found.is(identity), found.checkUsers(kernelUsers()))
	}
	if err != nil {
		return err
	}
	f, err := found.openAlone(os.O_RDWR)
	if err != nil {
		return err
	}
	defer f.Close()
	resume, _ := d.wiped.LoadOrStore(entity, int64(0))
	for done, size := resume.(int64), int64(found.size); done < size; done += wipeStep {
		d.wiped.Store(entity, done)
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("%s is %d%% wiped: %w", entity, 100*done/size, err)
		}
		if err := zero(f, done, min(wipeStep, size-done)); err != nil {
			return fmt.Errorf("cannot wipe %s: %w", entity, err)
		}
	}
	d.wiped.Delete(entity)
	return f.Sync()
}

// zero leaves the work to the disk or the file system where it can.
func zero(f *os.File, offset, length int64) error {
	for _, mode := range []uint32{unix.FALLOC_FL_ZERO_RANGE, unix.FALLOC_FL_PUNCH_HOLE} {
		if unix.Fallocate(int(f.Fd()), mode|unix.FALLOC_FL_KEEP_SIZE, offset, length) == nil {
			return nil
		}
	}
	_, err := f.WriteAt(make([]byte, length), offset)
	return err
}

// A disk is a file or a block device.
type disk struct {
	path, model string
	block       bool
	size        uint64
	// place is equal for all names of a disk, and a prefix of its partitions'.
	place string
	// identity outlives a reboot, after which /dev/sdb may be another disk.
	identity string
}

func findDisk(path string) (disk, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return disk{}, fmt.Errorf("%s: %w; create it, or take it out of paths", path, err)
	}
	d := disk{path: path}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		d.size, d.model = uint64(stat.Size), "file"
		d.place, d.identity = fmt.Sprintf("%d:%d/", stat.Dev, stat.Ino), digest(stat.Ino)
	case unix.S_IFBLK:
		if err := d.describeBlock(stat.Rdev); err != nil {
			return d, err
		}
	default:
		return d, fmt.Errorf("%s is neither a file nor a block device; take it out of paths", path)
	}
	if d.size < 1<<20 {
		return d, fmt.Errorf("%s is smaller than 1 MiB; enlarge it, as with fallocate -l 10G", path)
	}
	return d, nil
}

func (d *disk) describeBlock(number uint64) error {
	dir, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(number), unix.Minor(number)))
	if err != nil {
		return err
	}
	sectors, _ := strconv.ParseUint(attribute(dir, "size"), 10, 64)
	whole := dir
	if exists(dir, "partition") {
		whole = filepath.Dir(dir)
	}
	var serial string
	for _, name := range []string{"wwid", "device/wwid", "serial", "dm/uuid", "md/uuid", "loop/backing_file"} {
		serial = cmp.Or(serial, attribute(whole, name))
	}
	d.block, d.size, d.model, d.place = true, 512*sectors, attribute(whole, "device/model"), dir+"/"
	if serial == "" {
		serial = fmt.Sprint(sectors)
	}
	d.identity = digest(serial, attribute(dir, "start"))
	return nil
}

func (d disk) is(identity string) error {
	if d.identity != identity {
		return fmt.Errorf("%s is not the disk that was granted; put that back, or delete the claim in state-dir that names the path", d.path)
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
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK); errors.Is(err, unix.EAGAIN) {
		return nil, errors.Join(inUse(d.path, "a process, a loop device or swap"), f.Close())
	}
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return f, nil
}

type diskUser struct{ name, place string }

func (d disk) checkUsers(users []diskUser) error {
	for _, user := range users {
		if strings.HasPrefix(user.place, d.place) || strings.HasPrefix(d.place, user.place) {
			return inUse(d.path, user.name)
		}
	}
	return nil
}

// kernelUsers lists the drivers that use a disk without claiming it.
func kernelUsers() []diskUser {
	var users []diskUser
	add := func(name, path string) {
		// The path of a RAM disk meant something only while it was exported.
		if used, err := findDisk(path); err == nil && !strings.HasPrefix(path, "/proc/self/") {
			users = append(users, diskUser{name, used.place})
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
