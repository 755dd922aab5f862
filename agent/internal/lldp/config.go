package lldp

import (
	"cmp"
	"log/slog"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// A Mode says who speaks LLDP for the node.
type Mode string

// The modes.
const (
	Auto   Mode = "auto" // lldpd while it runs, and otherwise the agent
	Native Mode = "native"
	LLDPD  Mode = "lldpd"
	Off    Mode = "off"
)

// ModeOf returns the mode that the settings ask for.
func ModeOf(settings rackvane.LLDP) Mode { return cmp.Or(Mode(strings.ToLower(settings.Mode)), Auto) }

// DefaultMaxNeighbors bounds the neighbours of one port.
const DefaultMaxNeighbors = 1024

// Config says what a node advertises, and how.
type Config struct {
	Mode       Mode
	Interfaces Patterns
	// Socket is the path of lldpd's socket, if it is not the usual one.
	Socket string
	// StateDir is the agent's own folder.
	StateDir string
	// Network, if set, replaces the machine's ports. lldpd is then of no concern.
	Network hardware.Network
	// Simulated keeps a silent node from listing the ports of the real machine.
	Simulated bool

	Chassis                       [6]byte
	SystemName, SystemDescription string
	// Management, if valid, is advertised in place of the machine's addresses.
	Management netip.Addr
	TLV        compute.TLV
	DeadBand   compute.DeadBand
	Interval   time.Duration
	// Hold is the number of intervals for which neighbours keep a frame.
	Hold int
	// MaxNeighbors applies to each port.
	MaxNeighbors int
	Log          *slog.Logger
}

// ttl returns the time to live that is advertised, in seconds.
func (c *Config) ttl() uint16 {
	return uint16(min(math.Ceil(c.Interval.Seconds()*float64(c.Hold)), math.MaxUint16))
}

func (c *Config) chassisID() ID { return ID{lldpid.ChassisMAC, string(c.Chassis[:])} }

// Unsent returns what the node would advertise, as far as that needs no port.
func (c *Config) Unsent() Advertisement { return c.advertisement(hardware.Port{}) }

func (c *Config) advertisement(p hardware.Port) Advertisement {
	return Advertisement{
		Chassis: c.chassisID(), Port: portID(p), TTL: c.ttl(),
		PortDescription: cmp.Or(p.Alias, p.Name), SystemName: c.SystemName, SystemDescription: c.SystemDescription,
		Capabilities: capabilitiesOf(p), EnabledCapabilities: capabilitiesOf(p),
		Management: c.managementOn(p),
	}
}

func portID(p hardware.Port) ID { return ID{lldpid.PortInterfaceName, p.Name} }
