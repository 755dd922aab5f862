// Package ibdump makes InfiniBand subnets for tests, and prints them as ibnetdiscover
// does. ibsim reads the full form too.
package ibdump

import (
	"fmt"
	"slices"
	"strings"
)

// A Subnet is switches and adapters, and their cables.
type Subnet struct {
	// Base is the GUID after which its own begin.
	Base  uint64
	chips []*Chip
}

// A Chip is a switch, or an adapter with one port.
type Chip struct {
	GUID        uint64
	Description string
	isSwitch    bool
	ports       []port // From port 1.
}

type port struct {
	peer   *Chip
	number int
	rate   string
}

func (s *Subnet) add(description string, isSwitch bool) *Chip {
	const spacing = 16 // Which leaves room for the GUIDs of ports.
	c := &Chip{GUID: s.Base + spacing*uint64(len(s.chips)+1), Description: description, isSwitch: isSwitch}
	s.chips = append(s.chips, c)
	return c
}

// Switch adds a managed switch.
func (s *Subnet) Switch(name string) *Chip { return s.add("MF0;"+name+":MQM8700/U1", true) }

// Adapter adds one, on a switch's next port.
func (s *Subnet) Adapter(description string, on *Chip) *Chip {
	c := s.add(description, false)
	Cable(on, c)
	return c
}

// Find returns the switch that has a name, or the adapter that has a description.
func (s *Subnet) Find(text string) *Chip {
	return s.chips[slices.IndexFunc(s.chips, func(c *Chip) bool {
		return c.Description == text || strings.Contains(c.Description, ";"+text+":")
	})]
}

// Cable joins the next ports of two chips at 4xHDR.
func Cable(a, b *Chip) {
	a.ports = append(a.ports, port{peer: b, number: len(b.ports) + 1, rate: "4xHDR"})
	b.ports = append(b.ports, port{peer: a, number: len(a.ports), rate: "4xHDR"})
}

// Pull takes out the cable of a port.
func (c *Chip) Pull(number int) {
	p := c.ports[number-1]
	c.ports[number-1], p.peer.ports[p.number-1] = port{}, port{}
}

// SetRate gives the cable of a port a rate such as 2xHDR.
func (c *Chip) SetRate(number int, rate string) {
	p := &c.ports[number-1]
	p.rate, p.peer.ports[p.number-1].rate = rate, rate
}

// PortGUID returns that of an adapter's port, or of a switch.
func (c *Chip) PortGUID() uint64 {
	if c.isSwitch {
		return c.GUID
	}
	return c.GUID + 1
}

func (c *Chip) either(ofSwitch, ofAdapter string) string {
	if c.isSwitch {
		return ofSwitch
	}
	return ofAdapter
}

// Name returns the one that the full form and ibsim use, such as S-0000000000000010.
func (c *Chip) Name() string { return fmt.Sprintf("%s-%016x", c.either("S", "H"), c.GUID) }

func (c *Chip) port(number int) string {
	return fmt.Sprintf("[%d]", number) + c.either("", fmt.Sprintf("(%x) ", c.PortGUID()))
}

// found yields the chips that have a cable, switches first.
func (s *Subnet) found(yield func(*Chip) bool) {
	for _, isSwitch := range []bool{true, false} {
		for _, c := range s.chips {
			isCabled := slices.ContainsFunc(c.ports, func(p port) bool { return p.peer != nil })
			if c.isSwitch == isSwitch && isCabled && !yield(c) {
				return
			}
		}
	}
}

// Full returns the output of ibnetdiscover.
func (s *Subnet) Full() string {
	var b strings.Builder
	b.WriteString("#\n# Topology file: generated on Thu Jan  1 00:00:00 2026\n#\n")

	for c := range s.found {
		fmt.Fprintf(&b, "\nvendid=0x2c9\ndevid=%s\nsysimgguid=%#x\n%sguid=%#[2]x\n", c.either("0xd2f0", "0x101b"), c.GUID, c.either("switch", "ca"))
		fmt.Fprintf(&b, "%s\t%d %q\t\t# %q%s\n",
			c.either("Switch", "Ca"), len(c.ports), c.Name(), c.Description, c.either(" enhanced port 0 lid 0 lmc 0", ""))

		for i, p := range c.ports {
			if p.peer != nil {
				fmt.Fprintf(&b, "%s\t%q%s\t\t# %s%q lid 0 %s\n",
					c.port(i+1), p.peer.Name(), p.peer.port(p.number), c.either("", "lid 0 lmc 0 "), p.peer.Description, p.rate)
			}
		}
	}
	return b.String()
}

// Ports returns the output of ibnetdiscover --ports.
func (s *Subnet) Ports() string {
	var b strings.Builder
	end := func(c *Chip, number int) string {
		return fmt.Sprintf("%s %5d %2d 0x%016x", c.either("SW", "CA"), 0, number, c.PortGUID())
	}

	for c := range s.found {
		for i, p := range c.ports {
			if p.peer == nil {
				fmt.Fprintf(&b, "%s 4x SDR%36s'%s'\n", end(c, i+1), "", c.Description)
				continue
			}
			fmt.Fprintf(&b, "%s %s - %s ( '%s' - '%s' )\n",
				end(c, i+1), strings.Replace(p.rate, "x", "x ", 1), end(p.peer, p.number), c.Description, p.peer.Description)
		}
	}
	return b.String()
}

// A Design is that of a rail-optimised subnet. Each rack has a leaf for each rail, and
// each leaf a cable to each spine of its pod.
type Design struct {
	Pods, Racks, Hosts int // Racks in a pod, and hosts in a rack.
	Rails, Spines      int
	// Cores is how many each spine has. The nth spines of all pods share theirs.
	Cores int
}

// Build returns a subnet with names such as gpu001 mlx5_0, leaf1-0 (its rack and rail), spine1 and core1.
func (d Design) Build() *Subnet {
	s := new(Subnet)
	series := func(prefix string, first, n int) (switches []*Chip) {
		for i := range n {
			switches = append(switches, s.Switch(fmt.Sprint(prefix, first+i)))
		}
		return switches
	}

	cores := series("core", 1, d.Spines*d.Cores)
	for pod := range max(d.Pods, 1) {
		spines := series("spine", pod*d.Spines+1, d.Spines)
		for i, core := range cores {
			Cable(spines[i/d.Cores], core)
		}

		for rack := pod * d.Racks; rack < (pod+1)*d.Racks; rack++ {
			for rail, leaf := range series(fmt.Sprint("leaf", rack+1, "-"), 0, d.Rails) {
				for host := range d.Hosts {
					s.Adapter(fmt.Sprintf("gpu%03d mlx5_%d", rack*d.Hosts+host+1, rail), leaf)
				}
				for _, spine := range spines {
					Cable(leaf, spine)
				}
			}
		}
	}
	return s
}
