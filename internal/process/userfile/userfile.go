// Package userfile writes the files that users name to commands.
//
// A plain file is replaced in one step, so a reader finds the old content or the
// new, whole. It keeps its owner, group, mode and access list, and a symbolic
// link to it stays. A pipe, a terminal or a descriptor of this process, such as
// /dev/stdout, is written as it stands.
package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write makes content the whole of the file at path. perm, less the umask, is
// the mode of a file that did not exist.
func Write(path string, content []byte, perm fs.FileMode) error {
	draft, err := Open(path, perm)
	if err != nil {
		return err
	}
	defer draft.Discard()

	if _, err := draft.Write(content); err != nil {
		return err
	}
	return draft.Commit()
}

// A Draft is the next content of a file, which stays as it was until Commit.
// Only a stream gets each write at once.
type Draft struct {
	path    string // As the user gave it.
	file    *os.File
	pending *renameio.PendingFile // Nil for a stream.
}

// Open begins a draft, for content that comes piece by piece. The caller defers
// Discard. perm is as for Write.
func Open(path string, perm fs.FileMode) (*Draft, error) {
	d := &Draft{path: path}
	if err := d.open(perm); err != nil {
		d.Discard()
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *Draft) open(perm fs.FileMode) error {
	// Stat comes first so that the kernel can refuse a loop, or a stranger's link in /tmp.
	old, err := os.Stat(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, err := follow(d.path)
	if err != nil {
		return err
	}

	if fd, isOurs := descriptor(target); isOurs {
		d.file, err = duplicate(fd)
		return err
	}
	if old != nil && !old.Mode().IsRegular() {
		d.file, err = openStream(target, old.Mode())
		return err
	}

	if old != nil {
		perm = 0o600 // Nobody opens the draft before it has the old file's rights.
	}
	d.pending, err = renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(perm))
	if err != nil {
		return err
	}

	d.file = d.pending.File
	if old == nil {
		return nil
	}
	return copyRights(d.file, target, old)
}

func (d *Draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	return n, d.explain(err)
}

// Commit puts the draft in the file's place, and returns once it is on the disk.
func (d *Draft) Commit() error {
	if d.pending == nil {
		return d.explain(d.file.Close())
	}
	if err := d.pending.CloseAtomicallyReplace(); err != nil {
		return d.explain(err)
	}

	// The file is replaced even in a folder that cannot be read, or flushed.
	if dir, err := os.Open(filepath.Dir(d.pending.Name())); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// Discard drops a draft, unless it was committed.
func (d *Draft) Discard() {
	if d.pending != nil {
		_ = d.pending.Cleanup()
	} else if d.file != nil {
		_ = d.file.Close()
	}
}

// explain names the user's file in place of the draft's.
func (d *Draft) explain(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot write %s: %w; its folder must exist and be writable", d.path, err)
	}
	return fmt.Errorf("cannot write %s: %w", d.path, err)
}
