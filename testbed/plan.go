package testbed

import (
	"fmt"
	"slices"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/testbed/internal/load"
	"github.com/rackvane/rackvane/testbed/internal/wires"
)

// thisMachine is the one node of the demo that is really measured.
const thisMachine = "this-machine"

var domains = []string{"east", "west"}

// A node is a machine of the demo.
type node struct {
	name, domain string
	shape        load.Shape
	// rails has the leaf to which each of a host's ports is cabled: eth0, then eth1.
	rails []string
	// reserved nodes offer nothing; unlisted ones are no collector's target.
	reserved, unlisted bool
	// busyNIC gives the node an RDMA NIC whose cache comes under pressure and recovers.
	busyNIC bool
	pool    rackvane.AgentPool
}

var (
	gpuHost = load.Shape{CPUs: 64, GPUs: 8}

	poolHost  = rackvane.AgentPool{Host: true}
	poolUser  = rackvane.AgentPool{Host: true, Demands: []rackvane.PoolDemand{{ID: "boot", Kind: "ai", Count: 2}}}
	poolShelf = rackvane.AgentPool{Host: true, Devices: []rackvane.PoolDevice{
		{Name: "acc0", Backend: "simulated", Kind: "ai", Entities: 8},
		{Name: "mem0", Backend: "simulated", Kind: "memory", Entities: 4, Size: "16GiB"},
	}}

	// The hosts of a group share a leaf on each rail.
	eastGroup1 = []string{"east-leaf1", "east-leaf2"}
	eastGroup2 = []string{"east-leaf3", "east-leaf4"}
	westGroup  = []string{"west-leaf1", "west-leaf2"}

	nodes = []node{
		{name: "east-spine1", domain: "east"},
		{name: "east-spine2", domain: "east"},
		{name: "east-leaf1", domain: "east"},
		{name: "east-leaf2", domain: "east"},
		{name: thisMachine, domain: "east", rails: eastGroup1},
		{name: "gpu01", domain: "east", rails: eastGroup1, shape: gpuHost, busyNIC: true, pool: poolHost},
		{name: "gpu02", domain: "east", rails: eastGroup1, shape: gpuHost, pool: poolUser},
		{name: "east-leaf3", domain: "east"},
		{name: "east-leaf4", domain: "east"},
		{name: "gpu03", domain: "east", rails: eastGroup2, shape: gpuHost, pool: poolShelf},
		{name: "gpu04", domain: "east", rails: eastGroup2, shape: gpuHost, pool: poolHost},

		{name: "west-spine1", domain: "west"},
		{name: "west-spine2", domain: "west"},
		{name: "west-leaf1", domain: "west"},
		{name: "west-leaf2", domain: "west"},
		{name: "gpu05", domain: "west", rails: westGroup, shape: gpuHost, pool: poolHost},
		{name: "gpu06", domain: "west", rails: westGroup, shape: gpuHost, reserved: true},
		{name: "gpu07", domain: "west", rails: westGroup, shape: gpuHost, pool: poolShelf},
		{name: "npu01", domain: "west", rails: westGroup, shape: load.Shape{CPUs: 32, Accelerators: 4}, unlisted: true},
	}

	// listedLink joins the domains where LLDP cannot see, as over a leased line.
	listedLink = rackvane.Link{
		A: rackvane.Endpoint{Node: "east-spine2", Port: "wan1"},
		B: rackvane.Endpoint{Node: "west-spine2", Port: "wan1"},
	}
)

type cable [2]wires.End

// cables returns each host to its leaves, each leaf to its domain's spines, and
// one cable across the border.
func cables() []cable {
	all := []cable{{{Machine: "east-spine1", Port: "wan1"}, {Machine: "west-spine1", Port: "wan1"}}}
	used := map[string]int{}
	nextPort := func(machine string) wires.End {
		used[machine]++
		return wires.End{Machine: machine, Port: fmt.Sprint("swp", used[machine])}
	}

	for _, host := range nodes {
		for rail, leaf := range host.rails {
			all = append(all, cable{{Machine: host.name, Port: fmt.Sprint("eth", rail)}, nextPort(leaf)})
		}
	}

	for _, leaf := range nodes {
		if !slices.Contains(slices.Concat(eastGroup1, eastGroup2, westGroup), leaf.name) {
			continue
		}
		for spine := 1; spine <= 2; spine++ {
			uplink := wires.End{Machine: leaf.name, Port: fmt.Sprint("swp", 48+spine)}
			all = append(all, cable{uplink, nextPort(fmt.Sprint(leaf.domain, "-spine", spine))})
		}
	}
	return all
}
