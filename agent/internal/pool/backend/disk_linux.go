package backend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// worldWideName matches the forms of a disk's ID that no other disk may have.
var worldWideName = pattern.New(`^(naa|eui|uuid)\.[0-9a-fA-F-]*[1-9a-fA-F][0-9a-fA-F-]*$`)

// virtioNames matches the end of a virtio disk's place, which depends on the order of probing.
var virtioNames = pattern.New(`/virtio\d+/block/.*`)

// A disk is a file or a block device.
type disk struct {
	path, model     string
	block, readOnly bool
	size            uint64
	// place is equal for all names of a disk, and a prefix of its partitions'.
	place string
	// identity and unique are the Entity's, and a claim stores the identity. It
	// outlives a reboot, after which /dev/sdb may be another disk.
	identity string
	unique   bool
	// mark is what a claim of format version 1 stores instead. Files that have
	// had one inode share it, as do disks of one size that have no serial.
	mark string
}

func findDisk(path string) (disk, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat); err != nil {
		return disk{}, fmt.Errorf("%s: %w; bring it back, or take it out of paths", path, err)
	}

	var d disk
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		d = fileDisk(&stat)
	case unix.S_IFBLK:
		var err error
		if d, err = blockDisk(&stat); err != nil {
			return disk{}, err
		}
	default:
		return disk{}, fmt.Errorf("%s is neither a file nor a block device; take it out of paths", path)
	}

	if d.size < 1<<20 {
		return disk{}, fmt.Errorf("%s is smaller than 1 MiB; enlarge it, as with fallocate -l 10G", path)
	}
	d.path = path
	return d, nil
}

func fileDisk(stat *unix.Statx_t) disk {
	return disk{
		model:    "file",
		size:     stat.Size,
		place:    fmt.Sprintf("%d:%d:%d/", stat.Dev_major, stat.Dev_minor, stat.Ino),
		mark:     digest(stat.Ino),
		identity: text.Digest("file", fmt.Sprint(stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)),
	}
}

func blockDisk(stat *unix.Statx_t) (disk, error) {
	dir, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", stat.Rdev_major, stat.Rdev_minor))
	if err != nil {
		return disk{}, err
	}
	whole := dir
	if exists(dir, "partition") {
		whole = filepath.Dir(dir)
	}

	sectors, _ := strconv.ParseUint(attribute(dir, "size"), 10, 64)
	var serial string
	for _, name := range []string{"wwid", "device/wwid", "serial", "dm/uuid", "md/uuid", "loop/backing_file"} {
		serial = cmp.Or(serial, attribute(whole, name))
	}
	mark := digest(cmp.Or(serial, fmt.Sprint(sectors)), attribute(dir, "start"))

	// Disks of one size that have no serial differ only in where they are plugged in.
	identity := text.Digest("block", mark)
	if serial == "" {
		identity = text.Digest("block", mark, virtioNames.ReplaceAllString(dir, ""))
	}

	return disk{
		model:    attribute(whole, "device/model"),
		block:    true,
		readOnly: attribute(dir, "ro") == "1",
		size:     512 * sectors,
		place:    dir + "/",
		mark:     mark,
		identity: identity,
		unique:   worldWideName.MatchString(serial),
	}, nil
}

// matches reports whether d is the disk that a claim was made on.
func (d disk) matches(claimed string) bool { return claimed == d.identity || claimed == d.mark }

func (d disk) is(claimed string) error {
	if !d.matches(claimed) {
		return notGranted(d.path)
	}
	return nil
}

// overlaps reports whether d shares storage with the disk at a place.
func (d disk) overlaps(place string) bool {
	return strings.HasPrefix(place, d.place) || strings.HasPrefix(d.place, place)
}
