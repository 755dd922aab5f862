package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// attribute reads a file of sysfs or configfs; one that is absent reads as "".
func attribute(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(content))
}

// setAttribute writes such a file. Its error never holds the value.
func setAttribute(dir, name, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value + "\n")
	return errors.Join(err, f.Close())
}

// ensureAttributes writes, in order, those name and value pairs that differ.
// The kernel refuses even an equal value once an object is in use.
func ensureAttributes(dir string, pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		if name, value := pairs[i], pairs[i+1]; attribute(dir, name) != value {
			if err := setAttribute(dir, name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// glob is for patterns that are well formed.
func glob(pattern ...string) []string {
	matches, _ := filepath.Glob(filepath.Join(pattern...))
	return matches
}

// linkName returns the last element of a symbolic link's target, or "".
func linkName(path ...string) string {
	target, err := os.Readlink(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

func ensureLink(target, dir string) error {
	link := filepath.Join(dir, filepath.Base(target))
	if exists(link) {
		return nil
	}
	return os.Symlink(target, link)
}

func ensureGone(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// loadModule loads a kernel module, unless the path that it provides exists.
func loadModule(ctx context.Context, module, provides string) error {
	if exists(provides) {
		return nil
	}
	modprobe := cmp.Or(attribute("/proc/sys/kernel/modprobe"), "modprobe")
	if out, err := exec.CommandContext(ctx, modprobe, module).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot load the kernel module %s (%s); run modprobe %[1]s as root",
			module, cmp.Or(strings.Join(strings.Fields(string(out)), " "), err.Error()))
	}
	return nil
}
