package drawing

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A Class is the kind of compute whose free share colours the nodes.
type Class uint8

// The classes. Main is, for each node, the first of the others that it has.
const (
	Main Class = iota
	GPUs
	Accelerators
	CPUs
)

var classNames = [...]struct{ key, noun string }{
	{key: "auto", noun: ""},
	{key: "gpus", noun: "GPUs"},
	{key: "dedicated", noun: "accel."},
	{key: "cpus", noun: "CPUs"},
}

// ParseClass is the inverse of String. It takes "" for Main.
func ParseClass(key string) (Class, error) {
	for class, names := range classNames {
		if key == "" || strings.EqualFold(key, names.key) {
			return Class(class), nil
		}
	}
	return Main, fmt.Errorf("%.32q is no kind of compute; use auto, gpus, dedicated or cpus", key)
}

func (c Class) String() string { return classNames[c].key }

// A Load is how much of one class exists and how much is free, in hundredths.
type Load struct {
	Class     Class
	Free, Max uint64
}

// LoadOf returns a node's load as it reports it, on offer or not.
func LoadOf(n *yang.TopologyNode, class Class) Load {
	switch class {
	case GPUs:
		return Load{Class: class, Free: uint64(n.GetGraphicsRemaining()), Max: uint64(n.GetGraphicsMax())}
	case Accelerators:
		return Load{Class: class, Free: uint64(n.GetDedicatedRemaining()), Max: uint64(n.GetDedicatedMax())}
	case CPUs:
		return Load{Class: class, Free: uint64(n.GetGeneralRemaining()), Max: uint64(n.GetGeneralMax())}
	}
	return Main.Choose(func(class Class) Load { return LoadOf(n, class) })
}

// Choose returns the load of this class or, for Main, the first that exists.
func (c Class) Choose(loadOf func(Class) Load) (load Load) {
	if c != Main {
		return loadOf(c)
	}
	for class := GPUs; class <= CPUs && load.Max == 0; class++ {
		load = loadOf(class)
	}
	return load
}

// sum adds up nodes by the rules of /topology/totals.
func sum(nodes []*fabric.Node, class Class) Load {
	if class == Main {
		return Main.Choose(func(class Class) Load { return sum(nodes, class) })
	}

	total := Load{Class: class}
	for _, n := range nodes {
		load := LoadOf(n.TopologyNode, class)
		if compute.Counts(n.TopologyNode) {
			total.Max += load.Max
		}
		if compute.Offers(n.TopologyNode) {
			total.Free += load.Free
		}
	}
	return total
}

// String returns a text such as "4.5/8 GPUs".
func (l Load) String() string {
	return Devices(l.Free) + "/" + Devices(l.Max) + " " + classNames[l.Class].noun
}

// Devices shows hundredths as devices, rounded down so that nothing is promised
// that is not there: to a tenth below ten, and else to a whole.
func Devices(hundredths uint64) string {
	if hundredths < 1000 {
		return strconv.FormatFloat(float64(hundredths/10)/10, 'f', -1, 64)
	}
	return Number(hundredths / compute.Unit)
}

// Number returns n with commas between its thousands.
func Number[N int | uint32 | uint64](n N) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Counted returns a number with its noun: "1 node", "2 nodes".
func Counted[N int | uint32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// shades are the style classes of the colour scale, a fifth of the maximum each.
var shades = [...]string{"free0", "free1", "free2", "free3", "free4"}

func (l Load) shade() string {
	if l.Max == 0 {
		return "none"
	}
	return shades[min(l.Free*uint64(len(shades))/l.Max, uint64(len(shades)-1))]
}

// look returns the style class that says the most important thing about a node.
func look(n *fabric.Node, class Class) string {
	switch {
	case n.Lost != nil:
		return "gone"
	case n.GetStale():
		return "stale"
	case n.State == yang.ComputeStateFault:
		return "fault"
	case n.IsSwitch():
		return "switch"
	case !n.Computes(), n.State == yang.ComputeStateReserved:
		return "none"
	}
	return LoadOf(n.TopologyNode, class).shade()
}

// A troubleCount counts what a caption must not hide.
type troubleCount struct{ faults, stale, lost, simulated int }

func count(nodes []*fabric.Node) (c troubleCount) {
	for _, n := range nodes {
		switch look(n, Main) {
		case "gone":
			c.lost++
		case "stale":
			c.stale++
		case "fault":
			c.faults++
		}
		if n.GetSimulated() {
			c.simulated++
		}
	}
	return c
}

// summary describes a set of nodes in a line.
func summary(nodes []*fabric.Node, class Class) string {
	parts := []string{Counted(len(nodes), "node")}
	if load := sum(nodes, class); load.Max > 0 {
		parts = append(parts, load.String()+" free")
	}
	c := count(nodes)
	for i, n := range []int{c.faults, c.stale, c.lost, c.simulated} {
		if n > 0 {
			parts = append(parts, Number(n)+[]string{" in fault", " stale", " lost", " simulated"}[i])
		}
	}
	return strings.Join(parts, " · ")
}
