package agent

import (
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/agent/internal/pool"
	"github.com/rackvane/rackvane/agent/internal/qpcache"
	"github.com/rackvane/rackvane/agent/internal/renewal"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/southbound"
)

// Config holds an agent's settings.
type Config struct {
	rackvane.Common `mapstructure:",squash"`

	// Name is free text. The default is the host name.
	Name string `mapstructure:"name"`
	// ChassisID is a MAC address. The default is a stable one of this machine.
	ChassisID string             `mapstructure:"chassis-id"`
	LLDP      rackvane.LLDP      `mapstructure:"lldp"`
	Compute   rackvane.Compute   `mapstructure:"compute"`
	Pool      rackvane.AgentPool `mapstructure:"pool"`
	QPCache   rackvane.QPCache   `mapstructure:"qp-cache"`
	Renewal   rackvane.Renewal   `mapstructure:"renewal"`

	// Simulation stands in for the machine in the demo. Other programs leave it out.
	Simulation hardware.Simulation `mapstructure:"-"`
}

// Validate returns an error that wraps one for each fault in the settings, or nil.
// It reads the files that they name, and touches neither the network nor the state.
func (cfg Config) Validate() error {
	var found faults.List
	found.Add(daemon.Validate(cfg.Common))

	_, err := nodeName(cfg.Name)
	found.Add(err)
	if cfg.ChassisID != "" {
		_, err = lldp.ParseChassis(cfg.ChassisID)
		found.AddUnder("chassis-id: ", err)
	}

	found.Add(validateLLDP(cfg.LLDP))
	_, err = managementAddress(cfg)
	found.Add(err)

	found.Add(validateCompute(cfg.Compute))
	_, err = compute.ParseTLV(cfg.Compute.TLV)
	found.AddUnder("compute.tlv: ", err)
	found.AddUnder("compute.members: ", southbound.ValidateTargets(cfg.Compute.Members...))

	found.Add(pool.Validate(cfg.Pool))
	found.Add(qpcache.Validate(cfg.QPCache))
	found.Add(renewal.Validate(cfg.Renewal, cfg.Common))
	return found.Err()
}

func validateLLDP(c rackvane.LLDP) error {
	var found faults.List
	found.AddUnder("lldp.interfaces: ", lldp.Patterns(c.Interfaces).Validate())
	if mode := lldp.ModeOf(c); mode != lldp.Auto && mode != lldp.Native && mode != lldp.LLDPD && mode != lldp.Off {
		found.Addf("lldp.mode is %q; use auto, native, lldpd or off", c.Mode)
	}

	if c.Interval != 0 && (c.Interval < time.Second || c.Interval > time.Hour) {
		found.Addf("lldp.interval is %v; give a duration from 1s to 1h, such as 30s", c.Interval)
	}
	if c.Hold != 0 && (c.Hold < 2 || c.Hold > 100) {
		found.Addf("lldp.hold is %d; give a number from 2 to 100", c.Hold)
	}

	if c.MaxNeighbors < 0 {
		found.Addf("lldp.max-neighbors is negative; give a number such as 1024")
	}

	return found.Err()
}

func validateCompute(c rackvane.Compute) error {
	const shortest = 10 * time.Millisecond
	var found faults.List
	if c.Interval != 0 && c.Interval < shortest {
		found.Addf("compute.interval is %v; give a duration of at least %v, such as 5s", c.Interval, shortest)
	}
	if c.Timeout != 0 && c.Timeout < time.Second {
		found.Addf("compute.timeout is %v; give a duration of at least 1s", c.Timeout)
	}
	if c.DeadBand != nil && (*c.DeadBand < 0 || *c.DeadBand > 100) {
		found.Addf("compute.dead-band is %d; give a percentage from 0 to 100", *c.DeadBand)
	}

	for class, a := range statedAmounts(c) {
		name := "compute." + hardware.Class(class).String()
		switch {
		case a.Max == nil && a.Remaining != nil:
			found.Addf("%s has remaining but no max; state both, or neither to measure them", name)
		case a.Max != nil && *a.Max < 0, a.Remaining != nil && *a.Remaining < 0:
			found.Addf("%s is negative; give hundredths, such as 800 for 8 devices", name)
		case a.Remaining != nil && *a.Remaining > *a.Max:
			found.Addf("%s has %d remaining of a max of %d; lower remaining, or raise max", name, *a.Remaining, *a.Max)
		}
	}
	return found.Err()
}
