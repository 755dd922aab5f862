package capacity

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// nvidiaFields asks for memory.used, because memory.free leaves out what the
// driver reserves, and an idle GPU would then never count as a whole one.
const nvidiaFields = "index,pci.bus_id,name,utilization.gpu,memory.total,memory.used"

// An nvidiaProbe measures NVIDIA's GPUs. A machine without the program has none.
type nvidiaProbe struct {
	root, program string
}

func (p *nvidiaProbe) Measure(ctx context.Context) ([]hardware.Device, error) {
	if _, err := exec.LookPath(p.program); err != nil {
		return nil, nil //nolint:nilerr // any GPU that it listed before now counts as failed
	}

	devices, err := p.query(ctx)
	if !slices.ContainsFunc(devices, failed) && (err == nil || !lostGPU.MatchString(err.Error())) {
		return devices, err
	}

	// Some drivers end the whole list at a GPU that has fallen off the bus. It
	// must not hide the others, so ask for each that is missing by itself.
	driven, _ := os.ReadDir(filepath.Join(p.root, "proc/driver/nvidia/gpus"))
	for _, gpu := range driven {
		named := func(d hardware.Device) bool { return d.Name == gpu.Name() }
		if !slices.ContainsFunc(devices, named) {
			more, _ := p.query(ctx, "--id="+gpu.Name())
			if i := slices.IndexFunc(more, named); i >= 0 {
				devices = append(devices, more[i])
			}
		}
	}
	return devices, err
}

func failed(d hardware.Device) bool { return d.Fault != "" }

// query runs the program once.
func (p *nvidiaProbe) query(ctx context.Context, args ...string) ([]hardware.Device, error) {
	cmd := exec.CommandContext(ctx, p.program, append([]string{"--query-gpu=" + nvidiaFields, "--format=csv,noheader,nounits"}, args...)...)
	var output boundedBuffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = time.Second // for a wrapper script's children, which hold the pipe
	runErr := cmd.Run()

	devices, diagnostic := parseNvidia(output.content.String())
	switch {
	case diagnostic == "No devices were found" && !p.hasHardware():
		return nil, nil
	case lostGPU.MatchString(diagnostic), diagnostic != "" && len(devices) == 0:
		return devices, errors.New(diagnostic)
	case runErr != nil && !slices.ContainsFunc(devices, failed):
		return devices, errors.New(cmp.Or(diagnostic, runErr.Error()))
	}
	return devices, nil
}

// hasHardware reports whether the driver is bound to any device.
func (p *nvidiaProbe) hasHardware() bool {
	bound, _ := filepath.Glob(filepath.Join(p.root, "sys/bus/pci/drivers/nvidia/*:*"))
	return len(bound) > 0
}

// A boundedBuffer keeps the first mebibyte that is written to it.
type boundedBuffer struct{ content bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.content.Write(p[:min(len(p), 1<<20-b.content.Len())])
	return len(p), nil
}

var (
	pciAddress = regexp.MustCompile(`([[:xdigit:]]{1,8}):([[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7])`)
	lostGPU    = regexp.MustCompile(`^Unable to \w+ the device handle for`)
)

// parseNvidia returns the GPUs in the program's output, and the line that best
// explains a failure among those that name no GPU.
func parseNvidia(output string) (devices []hardware.Device, diagnostic string) {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		d, ok := parseNvidiaRow(line)

		// A lost GPU has no row, only a message with its address.
		if address, named := findPCIAddress(line); !ok && named && lostGPU.MatchString(line) {
			_, reason, _ := strings.Cut(line[pciAddress.FindStringIndex(line)[1]:], ": ")
			d, ok = hardware.Device{Name: address, Class: hardware.Graphics, Fault: "the driver cannot reach it: " + reason}, true
		}

		switch {
		case ok && !slices.ContainsFunc(devices, func(other hardware.Device) bool { return other.Name == d.Name }):
			devices = append(devices, d)
		case !ok && (diagnostic == "" || lostGPU.MatchString(line)):
			diagnostic = line
		}
	}
	return devices, diagnostic
}

// parseNvidiaRow reads the values of nvidiaFields. They are never quoted, so
// spare commas belong to the model's name.
func parseNvidiaRow(line string) (hardware.Device, bool) {
	fields := strings.Split(line, ",")
	index, err := strconv.ParseUint(fields[0], 10, 16)
	if err != nil || len(fields) < 6 {
		return hardware.Device{}, false
	}

	name, ok := findPCIAddress(fields[1])
	if !ok {
		name = fmt.Sprint("nvidia", index)
	}

	var fault string
	number := func(field string) float64 {
		field = strings.Trim(field, " []")
		if n, err := strconv.ParseUint(field, 10, 40); err == nil {
			return float64(n)
		}
		// MIG hides utilisation, and from a container memory too. Other words,
		// such as "GPU requires reset" and "Unknown Error", are failures.
		if !slices.Contains([]string{"N/A", "Not Supported", "Insufficient Permissions"}, field) {
			fault = fmt.Sprintf("the driver reports %q", field)
		}
		return math.NaN()
	}

	const mebibyte = 1 << 20
	model, figures := strings.Join(fields[2:len(fields)-3], ","), fields[len(fields)-3:]
	d := gpuLoad{
		busyPercent: number(figures[0]), memoryTotal: number(figures[1]) * mebibyte, memoryUsed: number(figures[2]) * mebibyte,
	}.device(name, strings.TrimSpace(model))

	if fault != "" {
		d.Fault, d.Note = fault, ""
	}
	return d, true
}

// findPCIAddress returns the first PCI address in s, spelled as Linux does.
func findPCIAddress(s string) (string, bool) {
	match := pciAddress.FindStringSubmatch(s)
	if match == nil {
		return "", false
	}
	domain, _ := strconv.ParseUint(match[1], 16, 32)
	return fmt.Sprintf("%04x:%s", domain, strings.ToLower(match[2])), true
}
