package statefile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Lock makes a state folder if need be, and keeps other processes from locking
// it until the result is closed.
func Lock(path string) (io.Closer, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("state-dir: %w; name a folder that this user can write", err)
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("state-dir: %w", err)
	}

	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		err = fmt.Errorf("state-dir: cannot lock %s (%w); stop the process that uses it, or give each its own", path, err)
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
