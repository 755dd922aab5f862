package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

const (
	// healthPeriod is the longest time between two readings of a GPU's health.
	healthPeriod = 10 * time.Second
	// A GPU may take until its next reading to join the NVLink fabric, or until the machine has been up for bootPatience.
	fabricPatience = healthPeriod / 2
	bootPatience   = 2 * time.Minute
)

// The fields of the health query.
const (
	fieldUUID         = "uuid"
	fieldDriver       = "driver_version"
	fieldMIG          = "mig.mode.current"
	fieldClock        = "clocks.current.sm"
	fieldMaxClock     = "clocks.max.sm"
	fieldWidth        = "pcie.link.width.current"
	fieldMaxWidth     = "pcie.link.width.max"
	fieldECC          = "ecc.errors.uncorrected.volatile.total"
	fieldECCDRAM      = "ecc.errors.uncorrected.volatile.dram"
	fieldECCSRAM      = "ecc.errors.uncorrected.volatile.sram"
	fieldRemapPending = "remapped_rows.pending"
	fieldRemapFailed  = "remapped_rows.failure"
	fieldPagesPending = "retired_pages.pending" // What GPUs before Ampere have in place of remapping.
	fieldRecovery     = "gpu_recovery_action"
	fieldThermal      = "clocks_event_reasons.hw_thermal_slowdown"
	fieldPowerBrake   = "clocks_event_reasons.hw_power_brake_slowdown"
	fieldCluster      = "fabric.clusterUuid"
	fieldClique       = "fabric.cliqueId"
	fieldFabricState  = "fabric.state"
	fieldFabricStatus = "fabric.status"
)

// healthFields ends with the one whose value is free text, and so may hold a comma.
var healthFields = []string{
	fieldUUID, fieldDriver, fieldMIG, fieldClock, fieldMaxClock, fieldWidth, fieldMaxWidth,
	fieldECC, fieldECCDRAM, fieldECCSRAM, fieldRemapPending, fieldRemapFailed, fieldPagesPending, fieldRecovery,
	fieldThermal, fieldPowerBrake, fieldCluster, fieldClique, fieldFabricState, fieldFabricStatus,
}

// A dialect has the names by which a driver knows those health fields whose usual
// names it has refused. It is empty for a field that the driver lacks.
type dialect map[string]string

func (d dialect) spell() (fields, names []string) {
	for _, field := range healthFields {
		name, wasRefused := d[field]
		if !wasRefused {
			name = field
		}
		if name != "" {
			fields, names = append(fields, field), append(names, name)
		}
	}
	return fields, names
}

var refusedField = pattern.New(`Field "([^"]+)" is not a valid field`)

// learn reports whether some output refuses a field, which is then spelled otherwise or left out.
func (d dialect) learn(output string) bool {
	refused := refusedField.FindStringSubmatch(output)
	fields, names := d.spell()
	for i, field := range fields {
		if refused == nil || refused[1] != field && refused[1] != names[i] {
			continue
		}

		d[field] = ""
		if older := strings.Replace(field, "_event_", "_throttle_", 1); older != names[i] {
			d[field] = older
		}
		return true
	}
	return false
}

// A record holds one GPU's values by field.
type record map[string]string

// text returns nothing for N/A, and for the remarks that the program puts in brackets.
func (r record) text(field string) string {
	value := r[field]
	if value == "N/A" || strings.EqualFold(value, "Not Supported") || strings.HasPrefix(value, "[") {
		return ""
	}
	return value
}

func (r record) number(field string) *uint32 { return parseCount(r[field]) }

func parseCount(s string) *uint32 {
	n, err := strconv.ParseUint(s, 10, 32)
	if err != nil {
		return nil
	}
	return new(uint32(n))
}

func (r record) flag(field string) *bool {
	switch r[field] {
	case "Yes", "Active", "Enabled", "1":
		return new(true)
	case "No", "Not Active", "Disabled", "0":
		return new(false)
	}
	return nil
}

func (r record) eccErrors() (most *uint64) {
	for _, field := range []string{fieldECC, fieldECCDRAM, fieldECCSRAM} {
		n, err := strconv.ParseUint(r[field], 10, 64)
		if err == nil && (most == nil || n > *most) {
			most = &n
		}
	}
	return most
}

func (r record) health() hardware.Health {
	h := hardware.Health{
		Clock: r.number(fieldClock), MaxClock: r.number(fieldMaxClock),
		PCIeWidth: r.number(fieldWidth), PCIeMaxWidth: r.number(fieldMaxWidth),
		FabricState: r.text(fieldFabricState), RecoveryAction: r.text(fieldRecovery),
		ECCErrors: r.eccErrors(), RemapFailed: r.flag(fieldRemapFailed),
		RemapPending:    cmp.Or(r.flag(fieldRemapPending), r.flag(fieldPagesPending)),
		ThermalSlowdown: r.flag(fieldThermal), PowerBrake: r.flag(fieldPowerBrake),
	}
	if cluster := r.text(fieldCluster); strings.Trim(cluster, "0-") != "" {
		h.NVLinkCluster, h.NVLinkClique = cluster, r.number(fieldClique)
	}
	return h
}

// queryHealth returns the records by the GPUs' indices. With an error, it returns those that it got.
func (p *nvidiaProbe) queryHealth(ctx context.Context, args ...string) (map[string]record, error) {
	fields, names := p.dialect.spell()
	output, err := p.queryGPUs(ctx, strings.Join(append([]string{"index"}, names...), ","), args...)
	if p.dialect.learn(output) {
		return p.queryHealth(ctx, args...)
	}

	records := map[string]record{}
	for line := range strings.Lines(output) {
		values := strings.SplitN(line, ",", 1+len(fields))
		if len(values) <= len(fields) {
			continue
		}

		r := record{}
		for i, field := range fields {
			r[field] = strings.TrimSpace(values[1+i])
		}
		records[strings.TrimSpace(values[0])] = r
	}

	if err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
		err = errors.New(cmp.Or(first, err.Error()))
	}
	return records, err
}

// A condition is what the rarer queries have told of a GPU.
type condition struct {
	record record
	// failure says why the record, if there is one, is not of the last reading.
	failure error
	links   *nvlinks
	slices  []hardware.Slice

	// outsideSince is when it was first seen short of the NVLink fabric, and staysOutside whether that has lasted.
	outsideSince time.Time
	staysOutside bool
}

// readHealth renews the GPUs' conditions.
func (p *nvidiaProbe) readHealth(ctx context.Context, gpus []nvidiaGPU) {
	linkStatus := make(chan string, 1)
	go func() {
		output, _ := p.run(ctx, "nvlink", "-s")
		linkStatus <- output
	}()

	records, err := p.queryHealth(ctx)
	links := parseNVLinks(<-linkStatus)

	conditions := map[string]*condition{}
	for _, gpu := range gpus {
		c := cmp.Or(p.conditions[gpu.name], &condition{})
		conditions[gpu.name] = c

		r, failure := records[gpu.index], error(nil)
		if r == nil && err != nil && gpu.fault == "" { // Another GPU may have cut the list short.
			var own map[string]record
			own, failure = p.queryHealth(ctx, "--id="+gpu.index)
			r = own[gpu.index]
		}

		c.failure, c.links = failure, links[gpu.index]
		if r == nil {
			continue
		}
		if c.record != nil && c.record[fieldDriver] != r[fieldDriver] {
			clear(p.dialect)
		}
		c.record = r
		c.followFabric(p.hasJustBooted)
	}

	p.conditions = conditions
	p.listSlices(ctx, gpus)
}

func (c *condition) followFabric(hasJustBooted func() bool) {
	if state := c.record.text(fieldFabricState); state == "" || state == "Completed" {
		c.outsideSince, c.staysOutside = time.Time{}, false
		return
	}

	c.outsideSince = cmp.Or(c.outsideSince, time.Now())
	c.staysOutside = time.Since(c.outsideSince) >= fabricPatience && !hasJustBooted()
}

func (p *nvidiaProbe) hasJustBooted() bool {
	seconds, _, _ := strings.Cut(optionalText(p.root, "proc/uptime"), " ")
	uptime, err := time.ParseDuration(seconds + "s")
	return err == nil && uptime < bootPatience
}

// judge gives a GPU its health, and what follows from that. mostAreLinked says
// whether most of the machine's GPUs have an NVLink that is up.
func (c *condition) judge(d *hardware.Device, mostAreLinked bool) {
	h := c.record.health()
	if c.links != nil {
		h.NVLinksUp, h.NVLinksDown = &c.links.up, c.links.down
	}
	d.UUID, d.Driver, d.Health = c.record.text(fieldUUID), c.record.text(fieldDriver), h

	d.Fault = sentences(d.Fault, c.faults(h)...)
	d.Warning = sentences(d.Warning, c.warnings(h, mostAreLinked)...)
	if c.record == nil {
		d.Note = sentences(d.Note, "health is not reported")
	}
	if !c.outsideSince.IsZero() && !c.staysOutside {
		d.Remaining, d.Note = 0, sentences(d.Note, "it has yet to join the NVLink fabric: counted as busy")
	}
}

func (c *condition) faults(h hardware.Health) (faults []string) {
	if h.ECCErrors != nil && *h.ECCErrors > 0 {
		faults = append(faults, fmt.Sprintf("uncorrected ECC errors (%d)", *h.ECCErrors))
	}
	if isSet(h.RemapFailed) {
		faults = append(faults, "a row remap has failed")
	}
	if isSet(h.RemapPending) {
		faults = append(faults, "a row remap is pending until a reset")
	}
	if h.RecoveryAction != "" && h.RecoveryAction != "None" {
		faults = append(faults, fmt.Sprintf("the driver asks for the recovery action %q", h.RecoveryAction))
	}

	if status := c.record.text(fieldFabricStatus); h.FabricState == "Completed" && status != "" && status != "Success" {
		faults = append(faults, fmt.Sprintf("it could not join the NVLink fabric: %q", status))
	}
	if c.staysOutside {
		faults = append(faults, fmt.Sprintf("its NVLink fabric state stays %q", h.FabricState))
	}

	if slices.ContainsFunc(healthFields, func(field string) bool { return c.record[field] == "[GPU requires reset]" }) {
		faults = append(faults, `the driver reports "GPU requires reset"`)
	}
	return faults
}

func (c *condition) warnings(h hardware.Health, mostAreLinked bool) (warnings []string) {
	if c.failure != nil {
		warnings = append(warnings, "its health cannot be read: "+c.failure.Error())
	}
	if isSet(h.ThermalSlowdown) {
		warnings = append(warnings, "hardware thermal slowdown")
	}
	if isSet(h.PowerBrake) {
		warnings = append(warnings, "power-brake slowdown")
	}
	if h.PCIeWidth != nil && h.PCIeMaxWidth != nil && *h.PCIeWidth < *h.PCIeMaxWidth {
		warnings = append(warnings, fmt.Sprintf("its PCIe link has narrowed to x%d of x%d", *h.PCIeWidth, *h.PCIeMaxWidth))
	}

	// A card with no bridge on it has all its links down, by design.
	switch links := c.links; {
	case links == nil:
	case links.up > 0 && *links.down > 0:
		warnings = append(warnings, fmt.Sprintf("NVLinks are down (%d of %d)", *links.down, links.up+*links.down))
	case links.up == 0 && (mostAreLinked || h.FabricState == "Completed"):
		warnings = append(warnings, "all its NVLinks are down")
	}
	return warnings
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// nvlinks counts a GPU's links. How many are down is not always told when all are.
type nvlinks struct {
	up   uint32
	down *uint32
}

var (
	gpuHeading = pattern.New(`^GPU (\d+): `)
	linkLine   = pattern.New(`^\s*Link \d+: (\d|<inactive>)`)
)

// parseNVLinks reads the output of "nvlink -s", and returns the links by the GPUs' indices.
func parseNVLinks(output string) map[string]*nvlinks {
	all, index := map[string]*nvlinks{}, ""
	for line := range strings.Lines(strings.ReplaceAll(output, "inActive", "inactive")) {
		if heading := gpuHeading.FindStringSubmatch(line); heading != nil {
			index = heading[1]
		}
		if strings.Contains(line, "all links are inactive") {
			all[index] = &nvlinks{}
		}

		link := linkLine.FindStringSubmatch(line)
		if link == nil {
			continue
		}
		if all[index] == nil || all[index].down == nil {
			all[index] = &nvlinks{down: new(uint32)}
		}
		if link[1] == "<inactive>" {
			*all[index].down++
		} else {
			all[index].up++
		}
	}

	delete(all, "")
	return all
}
