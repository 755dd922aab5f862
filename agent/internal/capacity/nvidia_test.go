package capacity

import (
	"context"
	"path/filepath"
	"testing"
	"time"
)

const (
	firstGPU  = "0, 00000000:1B:00.0, NVIDIA H100 80GB HBM3, 0, 81559, 4"
	secondGPU = "1, 00000000:43:00.0, NVIDIA H100 80GB HBM3, 70, 81559, 8000"
)

func fakeNvidia(t *testing.T, script string, machine files) *nvidiaProbe {
	t.Helper()
	root := machine.write(t, files{"nvidia-smi": "#!/bin/sh\n" + script}.write(t, t.TempDir()))
	return newNvidiaProbe(root, filepath.Join(root, "nvidia-smi"), DefaultInterval)
}

func TestNvidiaAnswers(t *testing.T) {
	const noDriver = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
	for name, c := range map[string]struct {
		output, exit string
		want         []string
	}{
		"idle and busy": {
			output: firstGPU + "\r\n" + secondGPU, exit: "0", want: []string{"0000:1b:00.0 100/100", "0000:43:00.0 30/100"},
		},
		"memory is scarcer": {
			output: "0, 00000001:00:00.0, Tesla, T4, 10, 16000, 12000", exit: "0", want: []string{"0001:00:00.0 25/100"},
		},
		"MIG": {output: "0, 00000000:1B:00.0, A100, [N/A], 81920, 40960", exit: "0", want: []string{"0000:1b:00.0 50/100"}},
		"MIG in a container": {
			output: "0, 00000000:1B:00.0, A100, [N/A], [Insufficient Permissions], [Insufficient Permissions]",
			exit:   "0",
			want:   []string{"0000:1b:00.0 0/100"},
		},
		"unified memory": {output: "0, [N/A], GB10, 20, [Not Supported], [N/A]", exit: "0", want: []string{"nvidia0 80/100"}},
		"a warning": {
			output: firstGPU + "\nWARNING: infoROM is corrupted at gpu 0000:1B:00.0",
			exit:   "0",
			want:   []string{"0000:1b:00.0 100/100"},
		},
		"needs a reset": {
			output: firstGPU + "\n1, 00000000:43:00.0, H100, [GPU requires reset], 81559, 0", exit: "0",
			want: []string{"0000:1b:00.0 100/100", `0000:43:00.0: the driver reports "GPU requires reset"`},
		},
		"one off the bus": {
			output: "Unable to determine the device handle for GPU1: 0000:43:00.0: Unknown Error\n" + firstGPU, exit: "255",
			want: []string{"0000:43:00.0: the driver cannot reach it: Unknown Error", "0000:1b:00.0 100/100"},
		},
		"one off the bus, unnamed": {
			output: firstGPU + "\nUnable to determine the device handle for GPU1: Unknown Error", exit: "0",
			want: []string{"0000:1b:00.0 100/100", "error: Unable to determine the device handle for GPU1: Unknown Error"},
		},
		"no driver":      {output: noDriver + "\n", exit: "9", want: []string{"error: " + noDriver}},
		"silent failure": {output: "", exit: "1", want: []string{"error: exit status 1"}},
		"nonsense":       {output: "<html>", exit: "0", want: []string{"error: <html>"}},
		"no hardware":    {output: "No devices were found", exit: "6", want: nil},
	} {
		t.Run(name, func(t *testing.T) {
			wantDevices(t, fakeNvidia(t, "cat <<'END'\n"+c.output+"\nEND\nexit "+c.exit, nil), c.want...)
		})
	}
}

func TestNvidiaIsNotInstalled(t *testing.T) {
	root := t.TempDir()
	probe := newNvidiaProbe(root, filepath.Join(root, "nvidia-smi"), DefaultInterval)
	wantDevices(t, probe)

	t.Log("a display card is not missed, nor a GPU that is a guest's")
	files{"vendor": vendorNVIDIA, "class": "0x030000", "driver": "-> ../nvidia"}.write(t, pciDir(root, "0000:08:00.0"))
	files{"vendor": vendorNVIDIA, "class": "0x030200", "driver": "-> ../vfio-pci"}.write(t, pciDir(root, "0000:18:00.0"))
	wantDevices(t, probe)

	files{"vendor": vendorNVIDIA, "class": "0x030200", "driver": "-> ../nvidia"}.write(t, pciDir(root, "0000:28:00.0"))
	files{"vendor": vendorNVIDIA, "class": "0x030200"}.write(t, pciDir(root, "0000:38:00.0"))
	wantDevices(t, probe, "error: it is not on PATH, though the PCI bus has 2 GPUs of NVIDIA's; install it, or state compute.graphics")
}

func TestNvidiaFindsNoDeviceThoughOneIsBound(t *testing.T) {
	probe := fakeNvidia(t, "echo No devices were found; exit 6", files{"sys/bus/pci/drivers/nvidia/0000:1b:00.0": ""})
	wantDevices(t, probe, "error: No devices were found")
}

func TestALostGPUHidesNoOther(t *testing.T) {
	probe := fakeNvidia(t, `case "$3" in
	--id=0000:1b:00.0) echo '`+firstGPU+`' ;;
	*) echo 'Unable to determine the device handle for GPU0000:43:00.0: GPU is lost'; exit 15 ;;
	esac`, files{"proc/driver/nvidia/gpus/0000:1b:00.0/information": "", "proc/driver/nvidia/gpus/0000:43:00.0/information": ""})
	wantDevices(t, probe, "0000:43:00.0: the driver cannot reach it: GPU is lost", "0000:1b:00.0 100/100")
}

func TestAllNVLinksDownIsAWarningOnlyWhereTheyShouldBeUp(t *testing.T) {
	c := condition{links: parseNVLinks("GPU 0: A100 (UUID: GPU-1)\nNVML: Unable to retrieve NVLink information as all links are inActive\n")["0"]}
	for _, mostAreLinked := range []bool{false, true} {
		if got := c.warnings(c.record.health(), mostAreLinked); (got != nil) != mostAreLinked {
			t.Errorf("got %q where most are linked is %v", got, mostAreLinked)
		}
	}
}

func TestHungNvidiaIsKilled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if devices, err := fakeNvidia(t, "exec sleep 3600", nil).Measure(ctx); err == nil {
		t.Errorf("got %+v", devices)
	}
}

func FuzzParseNvidia(f *testing.F) {
	f.Add(firstGPU + "\n0, [N/A], x, [N/A], 0, 5\nUnable to determine the device handle for GPU 0000:0B:00.0: Unknown Error")
	f.Fuzz(func(t *testing.T, output string) {
		parseNVLinks(output)
		parseSlices(output)
		parseInstances(output)
		newXidLog("").take(output)

		gpus, _ := parseNvidia(output)
		for _, gpu := range gpus {
			d := gpu.load.device(gpu.name, gpu.model)
			if d.Name == "" || d.Remaining > d.Max || d.MemoryFree > d.MemoryTotal {
				t.Errorf("got %+v", d)
			}
		}
	})
}
