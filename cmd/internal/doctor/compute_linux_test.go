package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rackvane/rackvane"
)

func TestTheProbesRunUnlessTheirClassIsStated(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\necho 'Failed to initialize NVML: Driver/library version mismatch'; exit 18\n"
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)

	var measured, stated exam
	measured.checkCompute(t.Context(), rackvane.Compute{})
	expect(t, measured.findings, "compute", Broken, "version mismatch")

	stated.checkCompute(t.Context(), rackvane.Compute{Graphics: rackvane.Amount{Max: new(0)}})
	expect(t, stated.findings, "compute", OK, "0 GPUs")
}
