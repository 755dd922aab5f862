package qpcache

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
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

// writeBandwidth returns ib_write_bw's MB/s, for 64 MiB in writes of 64 KiB.
func writeBandwidth(b *testing.B, depth string) string {
	args := strings.Fields("-d rxe0 -x 1 -F -s 65536 -n 1024 -Q 1 -t " + depth)
	target := exec.CommandContext(b.Context(), "ib_write_bw", args...)
	if err := target.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = target.Wait() })

	listening(b, ":18515", "netstat", "-ltn")
	return guest.Run(b, "ib_write_bw", append(args, "--output=bandwidth", guestAddress)...)
}

// BenchmarkVerbs prints the transport's figures, and ib_write_bw's for the same
// writes at either depth of queue. An emulated processor's speed wanders, so they
// take turns.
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
	figures := map[string][]float64{}
	note := func(name, figure string, scale float64) {
		value, err := strconv.ParseFloat(strings.TrimSpace(figure), 64)
		if err != nil {
			b.Fatal(err)
		}
		figures[name] = append(figures[name], value*scale)
	}

	for range 5 {
		for line := range strings.Lines(guest.Run(b, verbsTests, "-test.run=^$", "-test.bench=.", "-test.benchtime=8x")) {
			// After its name, count and ns/op, a result has pairs of a figure and a unit.
			for fields, i := strings.Fields(line), 4; strings.HasPrefix(line, "Benchmark") && i+1 < len(fields); i += 2 {
				note(fields[0]+" "+fields[i+1], fields[i], 1)
			}
		}
		for _, depth := range []string{"4", "128"} {
			note("ib_write_bw/depth-"+depth+" MB/s", writeBandwidth(b, depth), 1<<20/1e6) // its MB is 2^20 bytes
		}
	}

	for _, name := range slices.Sorted(maps.Keys(figures)) {
		rounds := slices.Sorted(slices.Values(figures[name]))
		b.Logf("%-36s median %6.1f, of %.1f", name, rounds[len(rounds)/2], rounds)
	}
}
