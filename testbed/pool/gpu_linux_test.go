package pool_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	oci "github.com/opencontainers/runtime-spec/specs-go"
	"tags.cncf.io/container-device-interface/pkg/cdi"

	"github.com/rackvane/rackvane/internal/testenv"
)

func TestTheSlicesOfARecordedH100(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bin, specs := t.TempDir(), t.TempDir()
	become := func(state, changes string) {
		r.write(filepath.Join(bin, "next"), fmt.Sprintf("export SMI_STATE=%s SMI_SET='%s'", state, changes))
		if err := os.Rename(filepath.Join(bin, "next"), filepath.Join(bin, "state")); err != nil {
			t.Fatal(err)
		}
	}
	script := fmt.Sprintf("#!/bin/sh\n. %s/state\nSMI_CAPTURE=%s exec python3 -S %s \"$@\"\n",
		bin, testenv.Shared(t, "data/nvidia-smi/h100-mig.txt"), testenv.Shared(t, "tools/replay-nvidia-smi"))
	if err := os.WriteFile(filepath.Join(bin, "nvidia-smi"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}

	become("idle", "{}")
	collector := r.collector("east", "", r.launch("agent", "gpu01", fmt.Sprintf(`name: gpu01
lldp: {mode: "off"}
qp-cache: {kernel: false}
compute: {interval: 1s, timeout: 1m}
pool: {interval: 50ms, host: true, devices: [{name: gpus, backend: gpu, kind: ai}], attach: {cdi-dir: %s}}
`, specs), "PATH="+bin+":"+os.Getenv("PATH")))
	collector.await(tally{"hosts": 1, "gpus free": 4})

	collector.must("allocate --id job --host gpu01 --kind ai --min-size 30GiB")
	device := collector.list().of("job")[0].LocalDevice
	cache, err := cdi.NewCache(cdi.WithSpecDirs(specs), cdi.WithAutoRefresh(false))
	if err != nil {
		t.Fatal(err)
	}

	container := new(oci.Spec)
	_, err = cache.InjectDevices(container, device)
	_, uuid, _ := strings.Cut(device, "=")
	if errors.Join(err, cache.Refresh()) != nil || !strings.HasPrefix(uuid, "MIG-") || !slices.Contains(container.Process.Env, "NVIDIA_VISIBLE_DEVICES="+uuid) {
		t.Fatalf("%s gives %+v: %v, %v", device, container.Process, err, cache.GetErrors())
	}

	// Under load, the recording has three processes on that slice. A fault takes it back, once they have ended.
	become("load", `{"0": {"remapped_rows.failure": "Yes"}}`)
	testenv.Eventually(t, func() error {
		if held := collector.list().of("job"); len(held) != 1 || !strings.Contains(held[0].Reason, "3 processes") {
			return fmt.Errorf("the job holds %+v", held)
		}
		return nil
	})
	if left, _ := os.ReadDir(specs); len(left) > 0 {
		t.Errorf("a release leaves %v", left)
	}

	become("idle", `{"0": {"remapped_rows.failure": "Yes"}}`)
	collector.await(tally{"hosts": 1, "gpus unavailable": 4})
	collector.must("release --id job")

	become("load", "{}")
	collector.await(tally{"hosts": 1, "gpus free": 3, "gpus unavailable": 1})
	collector.refuses("allocate --id next --host gpu01 --kind ai --min-size 30GiB", "only 0 of the 1")
}
