package openconfig

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/yang"
)

// A port is an interface's entries in each model. Any of them may be nil.
type port struct {
	name             string
	index            uint32
	iface, qos, lldp *node

	// A unit, on which Junos may speak LLDP, has a parent and a subinterface.
	parent *port
	unit   *node
}

// shortEthernet is how NX-OS keys the port that it calls Ethernet1/1 everywhere else.
var shortEthernet = pattern.New(`^eth(\d+(?:/\d+)+)$`)

func portName(key string) string { return shortEthernet.ReplaceAllString(key, "Ethernet$1") }

// ports joins the models by name. It returns each LLDP port, and each other Ethernet
// port or aggregate, since a device may list in LLDP only those that hear a neighbour.
func (t Trees) ports() []*port {
	var all []*port
	byName := map[string]*port{}
	find := func(key string) *port { return byName[strings.ToLower(portName(key))] }
	entry := func(key string) *port {
		p := find(key)
		if p == nil {
			p = &port{name: portName(key)}
			all, byName[strings.ToLower(p.name)] = append(all, p), p
		}
		return p
	}

	for keys, iface := range t.Interfaces.at("interfaces").entries() {
		entry(keys[0]).iface = iface
	}
	for keys, lldp := range t.LLDP.at("lldp", "interfaces").entries() {
		p := entry(keys[0])
		p.lldp = lldp
		if base, unit, ok := strings.Cut(p.name, "."); ok && find(base) != nil {
			p.parent = find(base)
			p.unit = p.parent.iface.at("subinterfaces").entry("subinterface", unit)
		}
	}
	for keys, qos := range t.QoS.at("qos", "interfaces").entries() {
		if p := find(keys[0]); p != nil {
			p.qos = qos
		}
	}

	all = slices.DeleteFunc(all, func(p *port) bool {
		return p.lldp == nil && p.kind() != yang.PortKindPhysical && p.kind() != yang.PortKindAggregate
	})
	number(all)
	return all
}

var kinds = map[string]yang.PortKind{
	"ethernetCsmacd": yang.PortKindPhysical, "ieee8023adLag": yang.PortKindAggregate, "tunnel": yang.PortKindTunnel,
}

// kind goes by what the port has where it states no type, as on SONiC.
func (p *port) kind() yang.PortKind {
	switch stated := bare(p.iface.leaf("state", "type")); {
	case p.parent != nil:
		return yang.PortKindLogical
	case stated == "" && p.iface.at("ethernet") != nil:
		return yang.PortKindPhysical
	default:
		return kinds[stated]
	}
}

// number gives each port its ifIndex, which Junos sends as its port ID, or else a
// number made from its name.
func number(ports []*port) {
	taken := indexes{}
	for _, p := range ports {
		if n := positive(cmp.Or(p.iface, p.unit).number("state", "ifindex")); n != nil && !taken[*n] {
			p.index, taken[*n] = *n, true
		}
	}
	for _, p := range ports {
		if p.index == 0 {
			p.index = taken.of(p.name)
		}
	}
}

// positive returns nil for zero, by which devices say that they do not know.
func positive(n *uint64) *uint32 {
	if n == nil || *n == 0 || *n > math.MaxInt32 {
		return nil
	}
	return new(uint32(*n))
}

// row returns the port's row, given the one that it had, if any.
func (p *port) row(before *yang.ComputePort, now time.Time) *yang.ComputePort {
	state, config, ethernet := p.iface.at("state"), p.iface.at("config"), p.iface.at("ethernet", "state")
	row := &yang.ComputePort{
		Index:       new(p.index),
		Name:        clean(p.name),
		Description: clean(p.lldp.leaf("state", "port-description")),
		Kind:        p.kind(),
		Aggregate:   clean(cmp.Or(ethernet.leaf("aggregate-id"), p.iface.leaf("ethernet", "config", "aggregate-id"))),
		Alias:       clean(cmp.Or(state.leaf("description"), config.leaf("description"))),
		Mac:         cmp.Or(macOf(ethernet.leaf("mac-address")), macOf(ethernet.leaf("hw-mac-address"))),
		Up:          isUp(state.leaf("oper-status")),
		Enabled:     cmp.Or(isUp(state.leaf("admin-status")), isUp(state.leaf("enabled")), isUp(config.leaf("enabled"))),
		Mtu:         cmp.Or(positive(state.number("mtu")), positive(config.number("mtu"))),
		LastChange:  lastChange(state.number("last-change"), before.GetLastChange(), now),
	}

	if permanent := macOf(ethernet.leaf("hw-mac-address")); permanent != nil && *permanent != row.GetMac() {
		row.PermanentMac = permanent
	}
	if p.parent != nil {
		row.Parent = clean(p.parent.name)
	}
	if row.Up == nil || *row.Up { // A port without a link gives what it is set to.
		row.Speed = cmp.Or(speedOf(ethernet.leaf("negotiated-port-speed")), speedOf(ethernet.leaf("port-speed")))
	}
	return row
}

func macOf(spelled string) *string {
	if mac, ok := lldpid.MAC(spelled); ok && mac != "00:00:00:00:00:00" {
		return &mac
	}
	return nil
}

// isUp reads a status or a boolean, and returns nil if that tells nothing.
func isUp(status string) *bool {
	switch strings.ToUpper(bare(status)) {
	case "UP", "TRUE":
		return new(true)
	case "DOWN", "LOWER_LAYER_DOWN", "NOT_PRESENT", "DORMANT", "TESTING", "FALSE":
		return new(false)
	}
	return nil
}

var speedName = pattern.New(`^SPEED_(\d{1,6})([MG])B$`)

// speedOf reads an identity such as SPEED_400GB, in megabits per second.
func speedOf(identity string) *uint32 {
	parts := speedName.FindStringSubmatch(strings.ToUpper(bare(identity)))
	if parts == nil {
		return nil
	}

	speed, _ := strconv.ParseUint(parts[1], 10, 32)
	if parts[2] == "G" {
		speed *= 1000
	}
	return positive(&speed)
}

// lastChange reads nanoseconds since 1970. Devices that follow the model's older
// revisions count ticks since their start, which gives no date. Others work the date
// out anew for each sample, so one near the date before is that date.
func lastChange(nanoseconds *uint64, before uint32, now time.Time) *uint32 {
	const (
		earliest  = 1_000_000_000 // In 2001.
		clockSkew = 24 * 60 * 60
		jitter    = 1
	)
	if nanoseconds == nil {
		return nil
	}

	seconds := int64(*nanoseconds / uint64(time.Second))
	switch {
	case seconds < earliest || seconds > now.Unix()+clockSkew:
		return nil
	case max(seconds-int64(before), int64(before)-seconds) <= jitter:
		return &before
	}
	return new(uint32(seconds))
}
