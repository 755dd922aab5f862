package qpcache

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/guest"
	"github.com/rackvane/rackvane/yang"
)

const verbsPackage, verbsTests = "./agent/qpshare/verbs", "verbs.test"

func needVerbs(t testing.TB) {
	testenv.Program(t, "gcc")
	if _, err := os.Stat("/usr/include/rdma/rdma_cma.h"); err != nil {
		testenv.Missing(t, "the verbs transport needs libibverbs-dev and librdmacm-dev")
	}
}

// withVerbs gives a guest the transport's tests. Where they cannot be built, only they are skipped.
func withVerbs(t *testing.T) (o guest.Options) {
	if !guest.Inside() {
		t.Run("libraries", func(t *testing.T) {
			needVerbs(t)
			o.VerbsTests = []string{verbsPackage}
		})
	}
	return o
}

// testVerbs has tasks share in the mode swap, where Soft-RoCE takes only advice.
func testVerbs(t *testing.T) {
	r := newRig(t)
	cfg := rackvane.QPCache{
		QPPolicy:        rackvane.QPPolicy{Mode: "swap", Protected: []string{"lock-*"}},
		AdmissionSocket: filepath.Join(t.TempDir(), "s"),
	}
	node := r.agent(r.servers(t.TempDir(), anyPort), cfg)
	r.await(node.Client, "swapping", func(nic *yang.QpCacheNic) bool { return nic.Mode == yang.QpModeSwap })

	t.Setenv("TEST_RDMA_HOST", guestAddress)
	t.Setenv("TEST_ADMISSION_SOCKET", cfg.AdmissionSocket)
	out := guest.Run(t, verbsTests, "-test.v", "-test.timeout=4m")
	t.Log(out)
	if !strings.Contains(out, "--- PASS: TestEightTasksShareOneQP ") {
		t.Error("the tests did not run")
	}
}

// writeBandwidth runs both ends of ib_write_bw, and returns the figures of its report.
func writeBandwidth(b *testing.B, options string) string {
	args := strings.Fields("-d rxe0 -x 1 -F " + options)
	target := exec.CommandContext(b.Context(), "ib_write_bw", args...)
	if err := target.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = target.Wait() })

	listening(b, ":18515", "netstat", "-ltn")
	_, figures, _ := strings.Cut(guest.Run(b, "ib_write_bw", append(args, guestAddress)...), "#bytes")
	return "#bytes" + figures
}

// BenchmarkVerbs prints the transport's figures, and ib_write_bw's for as many
// bytes in writes of the same size, at either depth of queue.
func BenchmarkVerbs(b *testing.B) {
	if !guest.Inside() {
		needVerbs(b)
		b.Setenv("GUEST_CPUS", "2") // ib_write_bw spins on one, while the kernel moves the data on the other
	}
	if !guest.Enter(b, guest.Options{VerbsTests: []string{verbsPackage}}) {
		return
	}

	softRoCE(b)
	b.Setenv("TEST_RDMA_HOST", guestAddress)
	b.Log(guest.Run(b, verbsTests, "-test.run=^$", "-test.bench=.", "-test.benchtime=32x"))
	for _, depth := range []string{"4", "128"} {
		b.Logf("ib_write_bw, at a depth of %s:\n%s", depth, writeBandwidth(b, "-s 65536 -n 4096 -Q 1 -t "+depth))
	}
}
