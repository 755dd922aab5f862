package health

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Target is a device, or on a controller a domain, with what it has told.
type Target struct {
	address string
	row     *yang.TopologyTarget      // Nil if it is no target, yet or any more.
	built   *yang.TopologyBuiltTarget // Nil unless the memory has it.
	joined  *yang.TopologyJoinedNode  // Nil unless a node has joined at its address.
	tree    *mib.Snapshot
	node    *Node // The one that answers there, or last did.
	// returned is when it last began to answer, if it had failed before.
	returned time.Time
}

func (t *Target) is(state yang.TargetState) bool { return t.row != nil && t.row.State == state }

func (t *Target) answers() bool { return t.is(yang.TargetStateFresh) }

func (t *Target) local() *yang.ComputeLocal { return mib.Only[*yang.ComputeLocal](t.tree) }

// label returns the target's name and its address, neither of them twice.
func (t *Target) label() string {
	var onMap string
	if t.node != nil {
		onMap = t.node.row.GetName()
	}

	for _, name := range []string{t.row.GetName(), onMap, t.joined.GetName()} {
		if name != "" && name != t.address {
			return name + " " + t.address
		}
	}
	return t.address
}

// end returns the node that answers at the target, or one of its ports.
func (t *Target) end(port string) End {
	if t.node == nil {
		return End{Name: t.address, Port: port}
	}
	return t.node.end(port)
}

// A Node is one that is on the map, or should be.
type Node struct {
	id string
	// row is the live row or, for a node that is lost, what is remembered. It is nil
	// for one that other rows only name.
	row      *yang.TopologyNode
	live     *yang.TopologyNode
	lost     *yang.TopologyLostNode
	position *yang.TopologyPosition

	cables  []*Cable
	targets []*Target
	devices map[string]*yang.TopologyBuiltDevice

	// These are what isAlive, isDown and isDark last said, for the node's neighbours and cables.
	alive, down, dark bool

	isDue bool
}

func (n *Node) end(port string) End { return End{Node: n.id, Name: n.row.GetName(), Port: port} }

func (n *Node) label() string { return n.end("").String() }

func (n *Node) tier() int {
	if n.position == nil || n.position.Tier == nil {
		return fabric.NoTier
	}
	return int(*n.position.Tier)
}

func (n *Node) isHost() bool {
	return n.row != nil && fabric.RoleOf(n.row, n.position) == yang.NodeRoleHost
}

// height orders the ends of a cable, also where a node has no tier.
func (n *Node) height() int {
	if n.isHost() {
		return fabric.Host
	}
	return max(n.tier(), fabric.Leaf)
}

// answers reports whether the node speaks for itself now.
func (n *Node) answers() bool {
	if n.isDomainsTarget() {
		return !n.live.GetStale()
	}
	return slices.ContainsFunc(n.targets, (*Target).answers)
}

// isDomainsTarget reports whether a server below this one reads the node.
func (n *Node) isDomainsTarget() bool {
	return len(n.targets) == 0 && n.live.GetSource() == yang.NodeSourceSelf
}

// isSilent reports whether the node is a target, and has failed as such.
func (n *Node) isSilent() bool {
	hasFailed := func(t *Target) bool { return t.is(yang.TargetStateFailed) }
	return !n.answers() && (n.isDomainsTarget() || slices.ContainsFunc(n.targets, hasFailed))
}

// port returns the node's own row for a port, or nil.
func (n *Node) port(name string) *yang.ComputePort {
	var last *yang.ComputePort
	for _, t := range n.targets {
		row := portNamed(t.tree, name)
		if row != nil && t.answers() {
			return row
		}
		last = cmp.Or(last, row)
	}
	return last
}

func portNamed(tree *mib.Snapshot, name string) *yang.ComputePort {
	for row := range mib.All[*yang.ComputePort](tree) {
		if row.GetName() == name {
			return row
		}
	}
	return nil
}

func isPhysical(port *yang.ComputePort) bool {
	return port.GetKind() == 0 || port.Kind == yang.PortKindPhysical
}

// cableAt returns the cable in a port, or nil. Of several it is the first by ID.
func (n *Node) cableAt(port string) (found *Cable) {
	for _, c := range n.cables {
		if c.touches(n, port) && (found == nil || c.id < found.id) {
			found = c
		}
	}
	return found
}

// kinOf returns what hosts have in common that should be cabled alike: their number
// of accelerators, near enough for one to have failed, or else their names' letters.
func kinOf(host *yang.TopologyNode) string {
	if devices := (host.GetGraphicsMax() + host.GetDedicatedMax()) / compute.Unit; devices > 0 {
		return fmt.Sprint(1 << bits.Len32(devices-1))
	}

	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, names.Stem(host.GetName()))
}

// A Cable is a link that works, or should.
type Cable struct {
	id    string
	nodes [2]*Node
	live  *yang.TopologyLink
	lost  *yang.TopologyLostLink

	// speed is the last that either end has told, and the one that its cohorts count.
	speed   uint32
	cohorts [3]*cohort

	isDue bool
}

// linkRow is what the rows of live and of lost links have in common.
type linkRow interface {
	GetANode() string
	GetAPort() string
	GetBNode() string
	GetBPort() string
	GetNetwork() string
	GetConfidence() yang.LinkConfidence
}

func (c *Cable) row() linkRow {
	if c.lost != nil {
		return c.lost
	}
	return c.live
}

func (c *Cable) exists() bool { return c.live != nil || c.lost != nil }

func (c *Cable) carriesWork() bool {
	return c.row().GetNetwork() != fabric.Management && c.nodes[0] != c.nodes[1]
}

// A socket is one end of a cable.
type socket struct {
	*Node
	name string
}

func (s socket) end() End               { return s.Node.end(s.name) }
func (s socket) row() *yang.ComputePort { return s.port(s.name) }

// sockets returns the cable's ends, that nearer to the hosts first.
func (c *Cable) sockets() (near, far socket) {
	near, far = socket{Node: c.nodes[0], name: c.row().GetAPort()}, socket{Node: c.nodes[1], name: c.row().GetBPort()}
	if near.height() > far.height() {
		return far, near
	}
	return near, far
}

// from returns the cable's ends, that at n first.
func (c *Cable) from(n *Node) (own, other socket) {
	own, other = c.sockets()
	if own.Node != n {
		return other, own
	}
	return own, other
}

func (c *Cable) far(n *Node) *Node {
	if c.nodes[0] == n {
		return c.nodes[1]
	}
	return c.nodes[0]
}

func (c *Cable) touches(n *Node, port string) bool {
	return (c.nodes[0] == n && c.row().GetAPort() == port) || (c.nodes[1] == n && c.row().GetBPort() == port)
}

// crossesDomains reports whether the cable's ends lie in different domains.
func (c *Cable) crossesDomains() bool {
	return c.nodes[0].row.GetDomain() != c.nodes[1].row.GetDomain()
}

func (c *Cable) finding(format string, args ...any) *Finding {
	near, far := c.sockets()
	return aboutCable(c.id, near.end(), far.end(), format, args...)
}
