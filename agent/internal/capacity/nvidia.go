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
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

const (
	// loadFields asks for memory.used, because memory.free leaves out what the
	// driver reserves, and an idle GPU would then never count as a whole one.
	loadFields = "index,pci.bus_id,name,utilization.gpu,memory.total,memory.used"
	csvFormat  = "--format=csv,noheader,nounits"

	mebibyte = 1 << 20
	// smallestContext is less memory than any program takes that runs on a GPU.
	smallestContext = 32 * mebibyte
)

// An nvidiaProbe measures NVIDIA's GPUs. Load and processes are read each time,
// and the rest each healthPeriod.
type nvidiaProbe struct {
	pciBus
	program  string
	interval time.Duration
	xids     *xidLog

	expired    atomic.Bool
	healthRead time.Time
	dialect    dialect
	conditions map[string]*condition // By the GPUs' names.
	instances  []instance
}

func newNvidiaProbe(root, program string, interval time.Duration) *nvidiaProbe {
	return &nvidiaProbe{
		pciBus: newPCIBus(root), program: program, interval: interval,
		xids: newXidLog(filepath.Join(root, "dev/kmsg")), dialect: dialect{},
	}
}

func (p *nvidiaProbe) expire() { p.expired.Store(true) }

// An nvidiaGPU is a row of the load query, or a GPU that the driver cannot reach.
type nvidiaGPU struct {
	index, name, model string
	load               gpuLoad
	fault              string
}

func hasFailed(gpu nvidiaGPU) bool { return gpu.fault != "" }

func (p *nvidiaProbe) Measure(ctx context.Context) ([]hardware.Device, error) {
	if _, err := exec.LookPath(p.program); err != nil {
		return nil, p.unmeasured()
	}

	began := time.Now()
	gpus, err := p.listGPUs(ctx)
	if len(gpus) == 0 && err != nil {
		p.expire()
		return nil, err
	}

	var devices []hardware.Device
	if len(gpus) > 0 {
		// Without persistence mode each query takes seconds, so they run side by side.
		var health sync.WaitGroup
		if p.isHealthDue(began, gpus) {
			p.healthRead = began
			health.Go(func() { p.readHealth(ctx, gpus) })
		}

		processes := p.listProcesses(ctx)
		health.Wait()
		devices = p.describe(ctx, gpus, processes)
	}
	devices = append(devices, p.unlisted(p.family(len(gpus)), devices)...)

	p.xids.catchUp()
	for i := range devices {
		p.xids.judge(&devices[i])
	}
	return devices, err
}

// unmeasured returns an error if a machine that lacks the program has GPUs that compute.
func (p *nvidiaProbe) unmeasured() error {
	onBus := len(p.unlisted(p.family(0), nil))
	if onBus == 0 {
		return nil
	}
	return fmt.Errorf("it is not on PATH, though the PCI bus has %s of NVIDIA's; install it, or state compute.graphics", text.Counted(onBus, "GPU"))
}

// isHealthDue reports whether the next measurement would be too late for it.
func (p *nvidiaProbe) isHealthDue(now time.Time, gpus []nvidiaGPU) bool {
	const jitter = 100 * time.Millisecond
	isNew := func(gpu nvidiaGPU) bool { return p.conditions[gpu.name] == nil }
	return p.expired.Swap(false) || slices.ContainsFunc(gpus, isNew) || now.Sub(p.healthRead)+p.interval > healthPeriod+jitter
}

// describe joins the GPUs' load with their processes, their slices and their health.
func (p *nvidiaProbe) describe(ctx context.Context, gpus []nvidiaGPU, processes map[string]uint32) []hardware.Device {
	areKnown := processes != nil
	devices, linked := make([]hardware.Device, len(gpus)), 0
	for i, gpu := range gpus {
		c := p.conditions[gpu.name]
		held := max(processes[gpu.name], processes[c.record[fieldUUID]])

		// Without persistence mode the query itself wakes the GPU, and that reads as load.
		if areKnown && held == 0 && gpu.load.memoryUsed < smallestContext && gpu.load.busyPercent > 0 {
			gpu.load.busyPercent = 0
		}

		d := gpu.load.device(gpu.name, gpu.model)
		d.Address, _ = findPCIAddress(gpu.name)
		d.Minor, d.MIG = p.minorOf(d.Address), c.isMIG()
		switch {
		case hasFailed(gpu):
			d.Fault, d.Note = gpu.fault, ""
		case areKnown:
			d.Processes = &held
		default:
			d.Note = sentences(d.Note, "processes are not reported")
		}

		if c.links != nil && c.links.up > 0 {
			linked++
		}
		devices[i] = d
	}

	p.readInstances(ctx, devices)
	for i, gpu := range gpus {
		c := p.conditions[gpu.name]
		if devices[i].MIG {
			divide(&devices[i], gpu.index, c.slices, p.instances)
		}
		c.judge(&devices[i], 2*linked > len(gpus))
	}
	return devices
}

// family does not expect the driver's other GPUs to be listed in a container that was given only some device files.
func (p *nvidiaProbe) family(listed int) family {
	f := family{class: hardware.Graphics, vendor: vendorNVIDIA, pciClasses: []string{class3D}}
	if files, _ := filepath.Glob(filepath.Join(p.root, "dev/nvidia[0-9]*")); listed == 0 || len(files) != listed {
		f.drivers = []string{"nvidia"}
	}
	return f
}

var minorLine = pattern.New(`Device Minor:\s*(\d+)`)

func (p *nvidiaProbe) minorOf(address string) *uint32 {
	m := minorLine.FindStringSubmatch(optionalText(p.root, "proc/driver/nvidia/gpus", address, "information"))
	if m == nil {
		return nil
	}
	return parseCount(m[1])
}

// listProcesses counts those of each GPU, under its PCI address and under its UUID, since some have
// no address. It returns nil if the driver does not tell.
func (p *nvidiaProbe) listProcesses(ctx context.Context) map[string]uint32 {
	output, err := p.run(ctx, "--query-compute-apps=gpu_bus_id,gpu_uuid", csvFormat)

	counts := map[string]uint32{}
	for line := range strings.Lines(output) {
		bus, uuid, _ := strings.Cut(strings.TrimSpace(line), ", ")
		if !strings.HasPrefix(uuid, "GPU-") && !strings.HasPrefix(uuid, "MIG-") {
			continue
		}

		counts[uuid]++
		if address, has := findPCIAddress(bus); has {
			counts[address]++
		}
	}

	if err != nil && len(counts) == 0 {
		return nil
	}
	return counts
}

func (p *nvidiaProbe) listGPUs(ctx context.Context) ([]nvidiaGPU, error) {
	gpus, err := p.queryLoad(ctx)
	if !slices.ContainsFunc(gpus, hasFailed) && (err == nil || !lostGPU.MatchString(err.Error())) {
		return gpus, err
	}

	// Some drivers end the whole list at a GPU that has fallen off the bus. It
	// must not hide the others, so ask for each that is missing by itself.
	driven, _ := os.ReadDir(filepath.Join(p.root, "proc/driver/nvidia/gpus"))
	for _, entry := range driven {
		named := func(gpu nvidiaGPU) bool { return gpu.name == entry.Name() }
		if !slices.ContainsFunc(gpus, named) {
			more, _ := p.queryLoad(ctx, "--id="+entry.Name())
			if i := slices.IndexFunc(more, named); i >= 0 {
				gpus = append(gpus, more[i])
			}
		}
	}
	return gpus, err
}

func (p *nvidiaProbe) queryLoad(ctx context.Context, args ...string) ([]nvidiaGPU, error) {
	output, runErr := p.queryGPUs(ctx, loadFields, args...)

	gpus, diagnostic := parseNvidia(output)
	switch {
	case diagnostic == "No devices were found" && !p.hasHardware():
		return nil, nil
	case lostGPU.MatchString(diagnostic), diagnostic != "" && len(gpus) == 0:
		return gpus, errors.New(diagnostic)
	case runErr != nil && !slices.ContainsFunc(gpus, hasFailed):
		return gpus, errors.New(cmp.Or(diagnostic, runErr.Error()))
	}
	return gpus, nil
}

func (p *nvidiaProbe) queryGPUs(ctx context.Context, fields string, args ...string) (string, error) {
	return p.run(ctx, append([]string{"--query-gpu=" + fields, csvFormat}, args...)...)
}

// run returns all that the program writes, since it complains on either stream.
func (p *nvidiaProbe) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, p.program, args...)
	var output boundedBuffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = time.Second // for a wrapper script's children, which hold the pipe

	err := cmd.Run()
	return output.content.String(), err
}

// hasHardware reports whether the driver is bound to any device.
func (p *nvidiaProbe) hasHardware() bool {
	bound, _ := filepath.Glob(filepath.Join(p.root, "sys/bus/pci/drivers/nvidia/*:*"))
	return len(bound) > 0
}

// A boundedBuffer keeps the first mebibyte that is written to it.
type boundedBuffer struct{ content bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.content.Write(p[:min(len(p), mebibyte-b.content.Len())])
	return len(p), nil
}

var lostGPU = pattern.New(`^Unable to \w+ the device handle for`)

// parseNvidia returns the GPUs in the program's output, and the line that best
// explains a failure among those that name no GPU.
func parseNvidia(output string) (gpus []nvidiaGPU, diagnostic string) {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		gpu, ok := parseNvidiaRow(line)

		// A lost GPU has no row, only a message with its address.
		if address, named := findPCIAddress(line); !ok && named && lostGPU.MatchString(line) {
			_, reason, _ := strings.Cut(line[pciAddress.Regexp().FindStringIndex(line)[1]:], ": ")
			gpu, ok = nvidiaGPU{name: address, fault: "the driver cannot reach it: " + reason}, true
		}

		switch {
		case ok && !slices.ContainsFunc(gpus, func(other nvidiaGPU) bool { return other.name == gpu.name }):
			gpus = append(gpus, gpu)
		case !ok && (diagnostic == "" || lostGPU.MatchString(line)):
			diagnostic = line
		}
	}
	return gpus, diagnostic
}

// parseNvidiaRow reads the values of loadFields. They are never quoted, so
// spare commas belong to the model's name.
func parseNvidiaRow(line string) (nvidiaGPU, bool) {
	fields := strings.Split(line, ",")
	if parseCount(fields[0]) == nil || len(fields) < 6 {
		return nvidiaGPU{}, false
	}

	address, _ := findPCIAddress(fields[1])
	model, figures := strings.Join(fields[2:len(fields)-3], ","), fields[len(fields)-3:]
	gpu := nvidiaGPU{index: fields[0], name: cmp.Or(address, "nvidia"+fields[0]), model: strings.TrimSpace(model)}

	number := func(field string) float64 {
		field = strings.Trim(field, " []")
		if n, err := strconv.ParseUint(field, 10, 40); err == nil {
			return float64(n)
		}
		// MIG hides utilisation, and from a container memory too. Other words,
		// such as "GPU requires reset" and "Unknown Error", are failures.
		if !slices.Contains([]string{"N/A", "Not Supported", "Insufficient Permissions"}, field) {
			gpu.fault = fmt.Sprintf("the driver reports %q", field)
		}
		return math.NaN()
	}

	gpu.load = gpuLoad{busyPercent: number(figures[0]), memoryTotal: number(figures[1]) * mebibyte, memoryUsed: number(figures[2]) * mebibyte}
	return gpu, true
}
