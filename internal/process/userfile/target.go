package userfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's limit on a chain of symbolic links.
const maxLinks = 40

// follow returns the name at the end of a chain of symbolic links, which need
// not exist. It stops at a descriptor of this process.
func follow(path string) (string, error) {
	for range maxLinks + 1 {
		// Nothing is cleaned before it is resolved: link/.. is not the folder of link.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		if _, isOurs := descriptor(path); isOurs {
			return path, nil
		}

		next, err := os.Readlink(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.EINVAL):
			return path, nil
		case err != nil:
			return "", err
		case filepath.IsAbs(next):
			path = next
		default:
			path = dir + string(filepath.Separator) + next
		}
	}
	return "", unix.ELOOP
}

// descriptor returns the descriptor of this process that a resolved path names.
func descriptor(path string) (fd int, isOurs bool) {
	fd, err := strconv.Atoi(filepath.Base(path))
	if err != nil {
		return 0, false
	}
	ours, err := filepath.EvalSymlinks("/dev/fd")
	return fd, err == nil && filepath.Dir(path) == ours
}

// duplicate shares a descriptor's offset and flags, which opening its name would
// not: with "> file" or ">> file", what is there stays.
func duplicate(fd int) (*os.File, error) {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), "/dev/fd/"+strconv.Itoa(fd)), nil
}

// openStream opens a named pipe or a character device.
func openStream(path string, mode fs.FileMode) (*os.File, error) {
	switch {
	case mode.IsDir():
		return nil, errors.New("it is a folder; name a file")
	case mode&(fs.ModeNamedPipe|fs.ModeCharDevice) == 0:
		return nil, errors.New("it is a disk or a socket; name a file")
	}

	// No signal would end the wait for a pipe's reader.
	stream, err := os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if errors.Is(err, unix.ENXIO) && mode&fs.ModeNamedPipe != 0 {
		return nil, errors.New("it is a pipe that nothing reads; start its reader first")
	}
	return stream, err
}
