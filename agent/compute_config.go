package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"time"

	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// LLDPConfig holds the settings of the LLDP speaker.
type LLDPConfig struct {
	// Mode is "auto", the default, "native", "lldpd" or "off".
	Mode string `mapstructure:"mode"`
	// Interfaces chooses ports by name or pattern; "!" before one excludes.
	Interfaces []string `mapstructure:"interfaces"`
	// Interval separates periodic frames. The default is 30s.
	Interval time.Duration `mapstructure:"interval"`
	// Hold is the number of intervals for which a frame is valid. The default is 4.
	Hold int `mapstructure:"hold"`
	// MaxNeighbors bounds the neighbours of one port. The default is 1024.
	MaxNeighbors int `mapstructure:"max-neighbors"`
	// ManagementAddress is the IP address to advertise. The default is the one at
	// which gNMI listens, or else one of the machine's.
	ManagementAddress string `mapstructure:"management-address"`
	// Socket is lldpd's control socket, if it is not in the usual place.
	Socket string `mapstructure:"socket" setting:"path"`

	// Network replaces the machine's ports, in this module's simulations.
	Network hardware.Network `mapstructure:"-"`
}

// ComputeConfig holds the settings of the node's capacity.
type ComputeConfig struct {
	// Offer says whether the node offers its capacity. The default is true.
	Offer *bool `mapstructure:"offer"`
	// A class is measured unless it is stated here.
	General   Amount `mapstructure:"general"`
	Graphics  Amount `mapstructure:"graphics"`
	Dedicated Amount `mapstructure:"dedicated"`

	// Interval separates measurements. The default is 5s.
	Interval time.Duration `mapstructure:"interval"`
	// Timeout is how long a probe may take before it is a fault. The default is 10s.
	Timeout time.Duration `mapstructure:"timeout"`
	// DeadBand is the drift that waits for the periodic frame, in percent of the
	// maximum. The default is 5.
	DeadBand *int      `mapstructure:"dead-band"`
	TLV      TLVConfig `mapstructure:"tlv"`

	// Members are the agents of the machines that this node stands for.
	Members []southbound.Target `mapstructure:"members"`
	// MeasureSelf adds this machine's own devices to those of its members.
	MeasureSelf bool `mapstructure:"measure-self"`

	// Probe replaces all measurement, in this module's simulations. The node then
	// says that it is simulated.
	Probe hardware.Probe `mapstructure:"-"`
}

// An Amount states a class of compute, in hundredths of a logical CPU or of a
// device. The zero value states nothing.
type Amount struct {
	Max *int `mapstructure:"max"`
	// Remaining defaults to Max.
	Remaining *int `mapstructure:"remaining"`
}

// TLVConfig chooses the OUI and subtype that carry the compute field.
type TLVConfig = compute.TLVConfig

func (c LLDPConfig) validate() error {
	if err := lldp.Patterns(c.Interfaces).Validate(); err != nil {
		return fmt.Errorf("lldp.interfaces: %w", err)
	}
	switch mode := c.mode(); {
	case mode != lldp.Auto && mode != lldp.Native && mode != lldp.LLDPD && mode != lldp.Off:
		return fmt.Errorf("lldp.mode is %q; use auto, native, lldpd or off", c.Mode)
	case c.Interval != 0 && (c.Interval < time.Second || c.Interval > time.Hour):
		return fmt.Errorf("lldp.interval is %v; give a duration from 1s to 1h, such as 30s", c.Interval)
	case c.Hold != 0 && (c.Hold < 2 || c.Hold > 100):
		return fmt.Errorf("lldp.hold is %d; give a number from 2 to 100", c.Hold)
	case c.MaxNeighbors < 0:
		return errors.New("lldp.max-neighbors is negative; give a number such as 1024")
	}
	return nil
}

func (c LLDPConfig) mode() lldp.Mode { return cmp.Or(lldp.Mode(strings.ToLower(c.Mode)), lldp.Auto) }

func (c ComputeConfig) validate() error {
	const shortest = 10 * time.Millisecond
	switch {
	case c.Interval != 0 && c.Interval < shortest:
		return fmt.Errorf("compute.interval is %v; give a duration of at least %v, such as 5s", c.Interval, shortest)
	case c.Timeout != 0 && c.Timeout < time.Second:
		return fmt.Errorf("compute.timeout is %v; give a duration of at least 1s", c.Timeout)
	case c.DeadBand != nil && (*c.DeadBand < 0 || *c.DeadBand > 100):
		return fmt.Errorf("compute.dead-band is %d; give a percentage from 0 to 100", *c.DeadBand)
	}
	for class, a := range c.amounts() {
		name := "compute." + hardware.Class(class).String()
		switch {
		case a.Max == nil && a.Remaining != nil:
			return fmt.Errorf("%s has remaining but no max; state both, or neither to measure them", name)
		case a.Max != nil && *a.Max < 0, a.Remaining != nil && *a.Remaining < 0:
			return fmt.Errorf("%s is negative; give hundredths, such as 800 for 8 devices", name)
		case a.Remaining != nil && *a.Remaining > *a.Max:
			return fmt.Errorf("%s has %d remaining of a max of %d; lower remaining, or raise max", name, *a.Remaining, *a.Max)
		}
	}
	return nil
}

func (c ComputeConfig) amounts() [3]Amount { return [...]Amount{c.General, c.Graphics, c.Dedicated} }

func (c ComputeConfig) deadBand() compute.DeadBand {
	if c.DeadBand == nil {
		return compute.DefaultDeadBand
	}
	return compute.DeadBand(*c.DeadBand)
}

// policy joins the settings with /compute/config, which outranks them leaf by
// leaf. The error says what in the latter makes no sense; the policy is usable
// even so, since the settings may have changed under a stored configuration.
func (c ComputeConfig) policy(running *yang.ComputeConfig) (p capacity.Policy, err error) {
	running = cmp.Or(running, &yang.ComputeConfig{})
	p.Offer = *cmp.Or(running.Offer, c.Offer, new(true))
	set := [...]struct{ max, remaining *uint32 }{
		{running.GeneralMax, running.GeneralRemaining},
		{running.GraphicsMax, running.GraphicsRemaining},
		{running.DedicatedMax, running.DedicatedRemaining},
	}
	for i, stated := range c.amounts() {
		class, most := hardware.Class(i), cmp.Or(set[i].max, saturated(stated.Max))
		switch remaining := set[i].remaining; {
		case remaining != nil && most == nil:
			err = fmt.Errorf("%v-remaining needs %[1]v-max, since the class is measured; set both", class)
		case remaining != nil && *remaining > *most:
			err = fmt.Errorf("%v-remaining would be %d, above %[1]v-max of %[3]d; set both", class, *remaining, *most)
		}
		if most != nil {
			remaining := cmp.Or(set[i].remaining, saturated(stated.Remaining), most)
			p.Stated[i] = &compute.Amount{Max: *most, Remaining: min(*remaining, *most)}
		}
	}
	return p, err
}

func saturated(n *int) *uint32 {
	if n == nil {
		return nil
	}
	return new(uint32(min(*n, compute.Limit)))
}

// sources returns what is to be measured.
func (c ComputeConfig) sources() []capacity.Source {
	switch {
	case c.Probe != nil:
		all := []hardware.Class{hardware.General, hardware.Graphics, hardware.Dedicated}
		return []capacity.Source{{Name: "simulated probe", Classes: all, Probe: c.Probe}}
	case len(c.Members) > 0 && !c.MeasureSelf:
		return nil
	case runtime.GOOS != "linux":
		return []capacity.Source{capacity.CountedCPUs()}
	}
	return capacity.System("/")
}

// speakerConfig returns the LLDP settings with their defaults.
func (a *Agent) speakerConfig(cfg Config) (c lldp.Config, err error) {
	c = lldp.Config{
		Mode: cfg.LLDP.mode(), Interfaces: cfg.LLDP.Interfaces, Socket: cfg.LLDP.Socket, Network: cfg.LLDP.Network,
		SystemName: a.daemon.Name, SystemDescription: "rackvane agent on " + runtime.GOOS + "/" + runtime.GOARCH,
		DeadBand:     cfg.Compute.deadBand(),
		Interval:     cmp.Or(cfg.LLDP.Interval, lldp.DefaultInterval),
		Hold:         cmp.Or(cfg.LLDP.Hold, lldp.DefaultHold),
		MaxNeighbors: cmp.Or(cfg.LLDP.MaxNeighbors, lldp.DefaultMaxNeighbors),
		StateDir:     a.daemon.StateDir,
		Log:          a.daemon.Log,
	}
	if cfg.Compute.Probe != nil {
		c.SystemDescription = compute.SimulatedDescription
		c.Simulated = true
	}
	if c.TLV, err = cfg.Compute.TLV.TLV(); err != nil {
		return c, fmt.Errorf("compute.tlv: %w", err)
	}
	if c.Management, err = managementAddress(cfg); err != nil {
		return c, err
	}
	if cfg.ChassisID == "" {
		c.Chassis, err = lldp.ChooseChassis(a.daemon.StateDir)
	} else if c.Chassis, err = lldp.ParseChassis(cfg.ChassisID); err != nil {
		err = fmt.Errorf("chassis-id: %w", err)
	}
	return c, err
}

// managementAddress returns the zero address where each port is to choose its own.
func managementAddress(cfg Config) (netip.Addr, error) {
	if stated := cfg.LLDP.ManagementAddress; stated != "" {
		ip, err := netip.ParseAddr(stated)
		if err != nil || ip.IsUnspecified() || ip.IsMulticast() {
			return netip.Addr{}, fmt.Errorf("lldp.management-address is %q; give an IP address of this machine, without a port", stated)
		}
		return ip.Unmap().WithZone(""), nil
	}
	for _, listen := range []string{cfg.GNMI.Listen, cfg.SNMP.Listen} {
		if at, err := netip.ParseAddrPort(listen); err == nil && at.Addr().IsGlobalUnicast() {
			return at.Addr().Unmap(), nil
		}
	}
	return netip.Addr{}, nil
}
