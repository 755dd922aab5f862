package userfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	accessList    = "system.posix_acl_access"
	securityLabel = "security.selinux"
	// maxAttribute is the kernel's limit on the size of an extended attribute.
	maxAttribute = 64 << 10
)

// copyRights lets exactly those use the draft who can use the old file at path.
func copyRights(draft *os.File, path string, old fs.FileInfo) error {
	fresh, err := draft.Stat()
	if err != nil {
		return err
	}
	was, is := old.Sys().(*syscall.Stat_t), fresh.Sys().(*syscall.Stat_t)
	if was.Uid != is.Uid || was.Gid != is.Gid {
		if draft.Chown(int(was.Uid), int(was.Gid)) != nil {
			return fmt.Errorf("it belongs to user %d and group %d, and this user cannot give them the new file; run as its owner or as root", was.Uid, was.Gid)
		}
	}

	fd, value := int(draft.Fd()), make([]byte, maxAttribute)
	if n, err := unix.Getxattr(path, accessList, value); err != nil {
		_ = unix.Fremovexattr(fd, accessList) // The folder may have handed one down.
	} else if err := unix.Fsetxattr(fd, accessList, value[:n], 0); err != nil {
		return fmt.Errorf("its access list cannot be kept: %w", err)
	}
	if n, err := unix.Getxattr(path, securityLabel, value); err == nil {
		_ = unix.Fsetxattr(fd, securityLabel, value[:n], 0) // Where the policy refuses, its own label stands.
	}

	// The mode comes last, since a change of owner clears some of its bits.
	return draft.Chmod(old.Mode())
}
