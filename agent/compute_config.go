package agent

import (
	"cmp"
	"fmt"
	"net/netip"
	"runtime"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/yang"
)

func statedAmounts(c rackvane.Compute) [3]rackvane.Amount {
	return [...]rackvane.Amount{c.General, c.Graphics, c.Dedicated}
}

func deadBand(c rackvane.Compute) compute.DeadBand {
	if c.DeadBand == nil {
		return compute.DefaultDeadBand
	}
	return compute.DeadBand(*c.DeadBand)
}

// capacityPolicy joins the settings with /compute/config, which outranks them leaf by
// leaf. The error says what in the latter makes no sense; the policy is usable
// even so, since the settings may have changed under a stored configuration.
func capacityPolicy(c rackvane.Compute, running *yang.ComputeConfig) (p capacity.Policy, err error) {
	running = cmp.Or(running, &yang.ComputeConfig{})
	p.Offer = *cmp.Or(running.Offer, c.Offer, new(true))

	set := [...]struct{ max, remaining *uint32 }{
		{running.GeneralMax, running.GeneralRemaining},
		{running.GraphicsMax, running.GraphicsRemaining},
		{running.DedicatedMax, running.DedicatedRemaining},
	}

	for i, stated := range statedAmounts(c) {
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
func sources(cfg Config) []capacity.Source {
	if cfg.Simulation.Probe != nil {
		all := []hardware.Class{hardware.General, hardware.Graphics, hardware.Dedicated}
		return []capacity.Source{{Name: "simulated probe", Classes: all, Probe: cfg.Simulation.Probe}}
	}
	return capacity.Sources(cfg.Compute)
}

// speakerConfig returns the LLDP settings with their defaults.
func (a *Agent) speakerConfig(cfg Config) (c lldp.Config, err error) {
	c = lldp.Config{
		Mode: lldp.ModeOf(cfg.LLDP), Interfaces: cfg.LLDP.Interfaces, Socket: cfg.LLDP.Socket, Network: cfg.Simulation.Network,
		SystemName: a.daemon.Name, SystemDescription: "rackvane agent on " + runtime.GOOS + "/" + runtime.GOARCH,
		DeadBand:     deadBand(cfg.Compute),
		Interval:     cmp.Or(cfg.LLDP.Interval, lldp.DefaultInterval),
		Hold:         cmp.Or(cfg.LLDP.Hold, lldp.DefaultHold),
		MaxNeighbors: cmp.Or(cfg.LLDP.MaxNeighbors, lldp.DefaultMaxNeighbors),
		StateDir:     a.daemon.StateDir,
		Log:          a.daemon.Log,
	}
	if cfg.Simulation.Probe != nil {
		c.SystemDescription = compute.SimulatedDescription
		c.Simulated = true
	}

	if c.TLV, err = compute.ParseTLV(cfg.Compute.TLV); err != nil {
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

	// Neighbours are told the address at which this node can be read.
	for _, listen := range []string{cfg.GNMI.Listen, cfg.SNMP.Listen} {
		if at, err := netip.ParseAddrPort(listen); err == nil && at.Addr().IsGlobalUnicast() {
			return at.Addr().Unmap(), nil
		}
	}
	return netip.Addr{}, nil
}
