package pool_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

func TestAFullDiskShowsBeforeAnyWrite(t *testing.T) {
	fixture.Binary(t)
	if !netns.EnterAsRoot(t) {
		return
	}
	r := newRig(t)
	disk := filepath.Join(r.dir, "east.state")
	if err := errors.Join(os.Mkdir(disk, 0o700), syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	east, _, _, _ := r.smallDomain(acc0)
	await := func(status int, words string, command ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			cmd := exec.Command(r.binary, append(command, "--config", east.path(".yaml"))...)
			printed, _ := cmd.CombinedOutput()
			if got := cmd.ProcessState.ExitCode(); got != status || !strings.Contains(string(printed), words) {
				return fmt.Errorf("%v: status %d:\n%s", command, got, printed)
			}
			return nil
		})
	}
	health := []string{"check", "health", "--server", east.address}

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	await(2, "no space left", health...)
	await(1, "is full", "doctor")
	east.refuses("allocate --id a --host gpu01 --kind ai", "no space left")

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	await(0, "HEALTH OK", health...)
	east.must("allocate --id a --host gpu01 --kind ai")
}
