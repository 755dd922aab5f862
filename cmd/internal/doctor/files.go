package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// checkStateDir also learns whether the role runs, from who holds the folder's lock.
func (e *exam) checkStateDir() {
	dir := e.stateDir()
	e.checkStateFiles(dir)

	nearest := dir
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	defer e.checkSpace(nearest)

	e.running = lockHolder(dir)
	if e.running != 0 {
		e.pass("state", "the %s is running on %s, as process %d", e.role, dir, e.running)
		return
	}

	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	} else if err == nil {
		err = unix.Access(nearest, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		e.add("state", Broken, fmt.Sprintf("cannot write %s: %v", nearest, err), "set state-dir to a folder that the role's user owns, and run doctor as that user or as root")
		return
	}
	e.pass("state", "%s can be written; no %s is running on it", dir, e.role)
}

// checkStateFiles finds JSON files that are torn, and so would stop the role's next start.
func (e *exam) checkStateFiles(dir string) {
	names, _ := fs.Glob(os.DirFS(dir), "*.json")
	for _, name := range names {
		path := filepath.Join(dir, name)
		if content, err := os.ReadFile(path); err == nil && !json.Valid(content) {
			e.add("state", Broken, path+" is damaged, and the "+e.role+" cannot start on it", "restore it from a backup")
		}
	}
}

// checkSpace goes by what any user may take, since doctor may be root and the role not.
func (e *exam) checkSpace(dir string) {
	const leastBytes = 64 << 10
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil || disk.Blocks == 0 {
		return // It has no size, or the check of the folder has said why.
	}

	switch {
	case disk.Bavail*uint64(disk.Bsize) < leastBytes || (disk.Files > 0 && disk.Ffree == 0):
		e.add("disk", Broken, "the disk of "+dir+" is full, so the "+e.role+" has no space to store a change", "make room there")
	case errors.Is(unix.Access(dir, unix.W_OK), unix.EROFS):
		e.add("disk", Broken, "the disk of "+dir+" is read-only, so the "+e.role+" cannot store a change", "repair it, and mount it for writing")
	}
}

// checkFiles looks at who can read the secrets. Root reads them all, so it asks
// on behalf of the state folder's owner, who is the service's user.
func (e *exam) checkFiles(secrets ...string) {
	secrets = append(secrets, e.common.TLS.Key, e.common.NETCONF.HostKeyFile)
	for _, u := range e.common.Users {
		secrets = append(secrets, u.PasswordFile)
	}

	for _, path := range secrets {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o004 != 0 {
			e.add("files", Warning, path+" is a secret that every user can read", "chmod o-r "+path)
		}
	}

	account := e.serviceUser()
	if account == nil {
		return
	}
	for _, path := range append(secrets, e.common.TLS.Cert, e.common.TLS.CA, e.common.TLS.TargetCA) {
		if info, err := os.Stat(path); err == nil && !canRead(account, info) {
			e.add("files", Broken, fmt.Sprintf("%s, who owns the state folder, cannot read %s", account.Username, path),
				fmt.Sprintf("chgrp %s %s && chmod g+r %[2]s", groupName(account), path))
		}
	}
}

// serviceUser returns nil unless root examines another user's role.
func (e *exam) serviceUser() *user.User {
	info, err := os.Stat(e.stateDir())
	if err != nil {
		info, err = os.Stat(e.common.StateDir)
	}
	if err != nil || os.Geteuid() != 0 || statOf(info).Uid == 0 {
		return nil
	}
	account, _ := user.LookupId(decimal(statOf(info).Uid))
	return account
}

// canRead goes by the file's own mode, and knows nothing of access control lists.
func canRead(account *user.User, info fs.FileInfo) bool {
	groups, _ := account.GroupIds()
	switch mode := info.Mode().Perm(); {
	case decimal(statOf(info).Uid) == account.Uid:
		return mode&0o400 != 0
	case slices.Contains(append(groups, account.Gid), decimal(statOf(info).Gid)):
		return mode&0o040 != 0
	default:
		return mode&0o004 != 0
	}
}

func groupName(account *user.User) string {
	if group, err := user.LookupGroupId(account.Gid); err == nil {
		return group.Name
	}
	return account.Gid
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func decimal(id uint32) string { return strconv.FormatUint(uint64(id), 10) }
