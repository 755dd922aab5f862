package backend

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

func TestBadHandles(t *testing.T) {
	r := newRig(t, DeviceConfig{})
	r.host.Networks = []string{"127.0.0.1/32"}
	for handle, want := range map[string]string{
		"":                                     "no back end",
		"cxl 1":                                "no back end",
		"simulated x":                          "malformed",
		"nvme-tcp 127.0.0.1:4420,nqn=x dhchap": "malformed",
		"nvme-tcp 127.0.0.1:4420 dhchap\n":     "printable",
		"nvme-tcp 127.0.0.2:4420 dhchap":       "pool.attach.networks",
		"sriov ../../../" + t.TempDir():        "no virtual function",
		"macvlan " + t.TempDir():               "malformed",
		"exec unlisted x":                      "pool.attach.programs",
		"exec " + strings.Repeat("x", 1024):    "at most 1024",
	} {
		a := Attachment{GUID: "g", Generation: 1, Host: "h", Token: "secret", Handle: handle}
		_, err := r.hostSide().Attach(t.Context(), a)
		wantError(t, err, want)
		r.detach(a)
	}
}

func TestNextCallWaitsForAnAbandonedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns callsByKey
		connected := false
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := runCancellable(ctx, &turns, "grant", func() (bool, error) {
			time.Sleep(time.Minute)
			connected = true
			return true, nil
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		if after, _ := runCancellable(t.Context(), &turns, "grant", func() (bool, error) { return connected, nil }); !after {
			t.Error("the second call overtook the first")
		}
	})
}

var filling = bytes.Repeat([]byte("data"), 1<<18)

func filledFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "disk")
	must(t, os.WriteFile(path, filling, 0o600))
	return path
}

func wantContent(t *testing.T, path string, want []byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s has %d bytes, from %.8q; want %d, from %.8q", path, len(got), got, len(want), want)
	}
}

func TestFileIsWipedOnlyIfUnusedAndUnchanged(t *testing.T) {
	path, other := filledFile(t), filledFile(t)
	d := &disks{config: DeviceConfig{Paths: []string{path}}, claims: &claims{dir: filepath.Join(t.TempDir(), "dev0")}}
	_, err := d.inspect(other)
	wantError(t, err, "not among the paths")
	identity, err := d.inspect(path)
	must(t, err)

	user, err := os.Open(path)
	must(t, err)
	_, err = d.inspect(path)
	wantError(t, err, "in use")
	wantError(t, d.wipe(t.Context(), path, identity), "in use")
	must(t, user.Close())

	must(t, errors.Join(os.Rename(path, path+".old"), os.Rename(other, path)))
	wantError(t, d.wipe(t.Context(), path, identity), "not what was granted")
	wantContent(t, path, filling)

	must(t, os.Rename(path+".old", path))
	must(t, d.wipe(t.Context(), path, identity))
	wantContent(t, path, make([]byte, len(filling)))
}

func TestALaterFileWithTheSameInodeIsAnotherDisk(t *testing.T) {
	born := func(second int64) disk {
		return fileDisk(&unix.Statx_t{Ino: 7, Btime: unix.StatxTimestamp{Sec: second}})
	}
	wantError(t, born(2).is(born(1).identity), "not what was granted")
	must(t, born(2).is(born(1).mark))

	path := filledFile(t)
	d := &disks{config: DeviceConfig{Paths: []string{path}}, claims: &claims{dir: filepath.Join(t.TempDir(), "dev0")}}
	claimed, err := d.inspect(path)
	must(t, err)
	if listed := d.entities(d.claims)[0].Identity; claimed != listed {
		t.Errorf("the claim has %s, and the manager is told %s", claimed, listed)
	}
}

func TestAGrantedDiskIsInUseUnderEveryName(t *testing.T) {
	path, link, root := filledFile(t), filepath.Join(t.TempDir(), "link"), t.TempDir()
	must(t, os.Symlink(path, link))

	// This is a claim of format version 1, which marks a file by its inode.
	var stat syscall.Stat_t
	must(t, syscall.Stat(path, &stat))
	sum := sha256.Sum256(fmt.Appendf(nil, "%#x,", stat.Ino))
	old := claims{dir: filepath.Join(root, "ssd0")}
	must(t, os.Mkdir(old.dir, 0o700))
	must(t, os.WriteFile(old.path(path), fmt.Appendf(nil, `{"version":1,"data":{"entity":%q,"grant":"g","identity":"%x"}}`, path, sum[:16]), 0o600))

	d := &disks{config: DeviceConfig{Paths: []string{link}}, claims: &claims{dir: filepath.Join(root, "ssd1")}}
	_, err := d.inspect(link)
	wantError(t, err, "in use by a grant made on it as "+path)
}

func TestTheAgentsOwnShortageIsNoFault(t *testing.T) {
	entities := []Entity{{Name: "short"}, {Name: "broken"}}
	(&claims{dir: t.TempDir()}).examine(entities, func(e *Entity, _ claim) error {
		return &os.PathError{Err: map[string]error{"short": syscall.EMFILE, "broken": syscall.EIO}[e.Name]}
	})
	if entities[0].Fault != "" || entities[1].Fault == "" {
		t.Errorf("got %+v", entities)
	}
}

func TestDamagedClaimFreesNothing(t *testing.T) {
	r := execRig(t)
	g := r.newGrant("a", 1)
	r.grant(g)
	must(t, os.WriteFile(glob(r.env.StateDir, "claims/dev0/*.json")[0], []byte("{"), 0o600))
	_, err := r.deviceSide().Grant(t.Context(), r.newGrant("a", 2))
	wantError(t, err, "damaged")
	wantError(t, r.deviceSide().Revoke(t.Context(), g), "damaged")
}
