// Package guest runs a test as root on Debian's stock kernel, in a throwaway
// QEMU guest that has RDMA, NVMe over TCP and SR-IOV, and no network card.
package guest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

const (
	insideVariable = "RACKVANE_TEST_GUEST"
	// The limit inside comes first, so that a hung test prints its stacks.
	testSeconds, guestSeconds = 420, 480
	consoleTail               = 8 << 10

	static, withCgo = "CGO_ENABLED=0", "CGO_ENABLED=1"
)

// Options describe the guest.
type Options struct {
	// SRIOV adds an IOMMU and the physical function 0000:01:00.0, which has
	// four virtual functions once the nvme module is loaded.
	SRIOV bool
	// Systemd boots the host's systemd, and adds systemctl, journalctl and dpkg.
	Systemd bool
	// Commands are main packages, such as ./cmd/rackvane, to put on the PATH.
	Commands []string
	// Tests are other packages, whose tests go on the PATH as PACKAGE.test.
	Tests []string
	// VerbsTests are like Tests, but built with cgo and the tag verbs.
	VerbsTests []string
	// Files are copied into the working directory, which is on the PATH.
	Files []string
}

// Inside reports whether this process runs in the guest.
func Inside() bool { return os.Getenv(insideVariable) != "" }

// Enter returns true in the guest. Outside, it boots a guest, runs the calling
// top-level test or benchmark in it, takes over the result, and returns false:
//
//	if !guest.Enter(t, guest.Options{}) {
//		return
//	}
//
// Each call is one boot, so give the test subtests. Nothing may skip inside.
func Enter(t testing.TB, o Options) bool {
	t.Helper()
	if Inside() {
		return true
	}

	if testing.Short() {
		t.Skip("booting a guest is slow")
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the guest is made from the packages of a Debian amd64 host")
	}
	for _, program := range []string{"qemu-system-x86_64", "cpio", "depmod", "rdma", "xz", "apt-get"} {
		testenv.Program(t, program)
	}
	if o.Systemd {
		testenv.Program(t, "systemctl")
	}

	boot(t, pack(t, o), o)
	return false
}

// pack builds the directory that the guest gets.
func pack(t testing.TB, o Options) string {
	t.Helper()
	payload := t.TempDir()
	build(t, ".", static, "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", filepath.Join(payload, "guest.test"))

	for _, command := range o.Commands {
		build(t, testenv.Repo(), static, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", payload, command)
	}
	for _, pkg := range o.Tests {
		build(t, testenv.Repo(), static, "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", payload+"/", pkg)
	}
	for _, pkg := range o.VerbsTests {
		build(t, testenv.Repo(), withCgo, "test", "-c", "-tags=verbs", "-vet=off", "-ldflags=-s -w", "-o", payload+"/", pkg)
	}
	for _, file := range o.Files {
		Run(t, "cp", "-RL", file, payload)
	}
	return payload
}

func build(t testing.TB, dir, cgo string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func boot(t testing.TB, payload string, o Options) {
	t.Helper()
	selection, passed := "-test.run", "--- PASS: "+t.Name()+" "
	if _, ok := t.(*testing.B); ok {
		selection, passed = "-test.run=^$ -test.benchtime=1x -test.bench", "\nPASS\n"
	}

	console := filepath.Join(t.TempDir(), "console")
	cmd := exec.CommandContext(t.Context(), testenv.Repo("testbed", "run-guest.sh"), payload,
		fmt.Sprintf("%s=1 CI=true guest.test -test.v -test.timeout=%ds %s='^%s$'",
			insideVariable, testSeconds, selection, regexp.QuoteMeta(t.Name())))
	cmd.Env = append(os.Environ(), "GUEST_CONSOLE="+console, "GUEST_MEM=1536", fmt.Sprint("GUEST_TIMEOUT=", guestSeconds))
	if o.SRIOV {
		cmd.Env = append(cmd.Env, "GUEST_SRIOV=1")
	}
	if o.Systemd {
		cmd.Env = append(cmd.Env, "GUEST_SYSTEMD=1")
	}

	var out bytes.Buffer
	cmd.Stdout = io.MultiWriter(&out, t.Output())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); err != nil || !strings.Contains(out.String(), passed) {
		log, _ := os.ReadFile(console)
		t.Fatalf("the test did not pass in the guest (%v); the kernel's log ends:\n%s", err, log[max(0, len(log)-consoleTail):])
	}
}

// Run runs a program and returns its output, or fails the test. The guest has
// busybox, iproute2's ip and rdma, ib_write_bw, ib_send_bw and ibv_devinfo.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput() //nolint:noctx // also serves clean-ups, which run after t's context ends
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}
