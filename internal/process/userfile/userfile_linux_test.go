package userfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func wantNoDraft(t *testing.T) {
	t.Helper()
	if drafts, _ := fs.Glob(os.DirFS("."), ".*"); len(drafts) > 0 {
		t.Errorf("drafts are left: %v", drafts)
	}
}

func TestFileChangesOnlyOnCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("file", []byte("old"), 0o600))

	for _, commit := range []bool{false, true} {
		draft, err := Open("file", 0o644)
		must(t, err)
		_, err = io.WriteString(draft, "new")
		must(t, err)
		wantContent(t, "file", "old")

		if commit {
			must(t, draft.Commit())
		}
		draft.Discard()
		wantNoDraft(t)
	}
	wantContent(t, "file", "new")
}

func TestLinksStay(t *testing.T) {
	for name, c := range map[string]struct {
		links  [][2]string
		target string
		exists bool
	}{
		"to a file": {links: [][2]string{{"link", "a/file"}}, target: "a/file", exists: true},
		"dangling":  {links: [][2]string{{"link", "a/file"}}, target: "a/file"},
		"a chain":   {links: [][2]string{{"link", "a/next"}, {"a/next", "b/file"}}, target: "a/b/file"},
		"up from a linked folder": {
			links:  [][2]string{{"deep", "a/b"}, {"link", "deep/../file"}},
			target: "a/file",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must(t, os.MkdirAll("a/b", 0o755))
			for _, link := range c.links {
				must(t, os.Symlink(link[1], link[0]))
			}
			if c.exists {
				must(t, os.WriteFile(c.target, []byte("old"), 0o644))
			}

			must(t, Write("link", []byte("new"), 0o644))
			wantContent(t, c.target, "new")
			for _, link := range c.links {
				if to, err := os.Readlink(link[0]); to != link[1] {
					t.Errorf("%s leads to %q (%v), want %q", link[0], to, err, link[1])
				}
			}
		})
	}
}

func TestOwnerGroupAndModeStay(t *testing.T) {
	testenv.Root(t)
	t.Chdir(t.TempDir())
	const mode = fs.ModeSetgid | 0o674
	must(t, os.WriteFile("file", nil, 0o600))
	must(t, os.Chown("file", 1234, 5678))
	must(t, os.Chmod("file", mode))

	must(t, Write("file", []byte("new"), 0o600))
	info, err := os.Stat("file")
	must(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 || info.Mode() != mode {
		t.Errorf("the file is %d:%d %v, want 1234:5678 %v", owner.Uid, owner.Gid, info.Mode(), mode)
	}
}

func TestAccessListStays(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", nil, 0o600))
	list := []byte{
		2, 0, 0, 0, // The version.
		0x01, 0, 6, 0, 255, 255, 255, 255, // user::rw-
		0x02, 0, 4, 0, 99, 0, 0, 0, // user:99:r--
		0x04, 0, 0, 0, 255, 255, 255, 255, // group::---
		0x10, 0, 4, 0, 255, 255, 255, 255, // mask::r--
		0x20, 0, 0, 0, 255, 255, 255, 255, // other::---
	}
	if err := unix.Setxattr("file", accessList, list, 0); err != nil {
		t.Skipf("the temporary folder has no access lists: %v", err)
	}

	must(t, Write("file", []byte("new"), 0o644))
	got := make([]byte, len(list))
	if _, err := unix.Getxattr("file", accessList, got); err != nil || !bytes.Equal(got, list) {
		t.Errorf("the access list is %v (%v), want %v", got, err, list)
	}
}

func TestAnothersFileIsNotTakenOver(t *testing.T) {
	testenv.Root(t)
	t.Chdir(t.TempDir())
	must(t, os.Chmod(".", 0o777))
	must(t, os.WriteFile("file", []byte("old"), 0o644))

	outcome := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread, and its user, end with the goroutine.
		_ = unix.Setfsuid(1234)
		outcome <- Write("file", []byte("new"), 0o644)
	}()
	if err := <-outcome; err == nil || !strings.Contains(err.Error(), "belongs to user 0") {
		t.Errorf("got %v, want a refusal that names the owner", err)
	}
	wantContent(t, "file", "old")
	wantNoDraft(t)
}

func TestOwnDescriptorIsWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	must(t, err)
	defer log.Close()
	must(t, os.Symlink(fmt.Sprintf("/proc/self/fd/%d", log.Fd()), "stdout"))

	fmt.Fprint(log, "before ")
	must(t, Write("stdout", []byte("one "), 0o644))
	must(t, Write(fmt.Sprintf("/dev/fd/%d", log.Fd()), []byte("two "), 0o644))
	fmt.Fprint(log, "after")
	wantContent(t, "log", "before one two after")
}

func TestPipeIsWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, unix.Mkfifo("pipe", 0o600))
	reader, err := os.OpenFile("pipe", os.O_RDWR, 0)
	must(t, err)
	defer reader.Close()

	want := bytes.Repeat([]byte("more than a pipe holds"), 10000)
	written := make(chan error, 1)
	go func() { written <- Write("pipe", want, 0o644) }()
	got := make([]byte, len(want))
	_, err = io.ReadFull(reader, got)
	must(t, err)
	must(t, <-written)
	if !bytes.Equal(got, want) {
		t.Error("the reader got other content")
	}
}

func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("folder", 0o755))
	must(t, os.Symlink("loop", "loop"))
	must(t, os.Symlink("absent/file", "astray"))
	must(t, unix.Mkfifo("pipe", 0o600))
	must(t, unix.Mknod("socket", unix.S_IFSOCK|0o600, 0))

	for path, want := range map[string]string{
		"folder":      "is a folder",
		"loop":        "too many levels",
		"astray":      "its folder must exist",
		"absent/file": "its folder must exist",
		"absent/":     "its folder must exist",
		"pipe":        "nothing reads",
		"socket":      "a disk or a socket",
	} {
		err := Write(path, []byte("new"), 0o644)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	wantNoDraft(t)
}
