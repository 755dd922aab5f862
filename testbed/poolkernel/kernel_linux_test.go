// Package poolkernel tests the pool against real kernels.
package poolkernel

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/guest"
)

func TestOnAStockKernel(t *testing.T) {
	t.Parallel()
	if !guest.Enter(t, guest.Options{SRIOV: true, Tests: []string{"./agent/internal/pool/backend"}}) {
		return
	}
	t.Run("back ends", func(t *testing.T) {
		out := guest.Run(t, "backend.test", "-test.v", "-test.run=^TestKernel$")
		if t.Log(out); !strings.Contains(out, "--- PASS: TestKernel ") {
			t.Error("the back ends' tests did not run")
		}
	})
}
