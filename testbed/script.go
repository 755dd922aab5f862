package testbed

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rackvane/rackvane/testbed/internal/wires"
)

// Each fault follows a calm, and lasts long enough to be looked into.
const (
	calmTime  = 20 * time.Second
	faultTime = 25 * time.Second
)

// A fault is something that breaks in the demo, and is mended. None takes a node
// off the map, or leaves a host with no rail.
type fault struct {
	story string
	// cables are pulled, and the last GPU of gpuOf fails.
	cables []cable
	gpuOf  string
}

// faults come in turn, over and over. The round is so long that no cable is taken to flap.
var faults = []fault{
	deadPorts("east-leaf4"),
	failedGPU("gpu04"),
	pulledCable("gpu05", "eth0"),
	pulledCable("east-leaf1", "swp49"),
	deadPorts("west-leaf2"),
	failedGPU("gpu07"),
	pulledCable("gpu02", "eth1"),
	pulledCable("west-leaf1", "swp50"),
}

func deadPorts(name string) fault {
	isElsewhere := func(c cable) bool { return c[0].Machine != name && c[1].Machine != name }
	return fault{story: "every port of " + name + " goes dark", cables: slices.DeleteFunc(cables(), isElsewhere)}
}

func pulledCable(name, port string) fault {
	isElsewhere := func(c cable) bool { return !slices.Contains(c[:], wires.End{Machine: name, Port: port}) }
	return fault{story: fmt.Sprintf("the cable at %s:%s is pulled", name, port), cables: slices.DeleteFunc(cables(), isElsewhere)}
}

func failedGPU(name string) fault { return fault{story: "a GPU of " + name + " fails", gpuOf: name} }

// playFaults runs until ctx ends.
func (d *demo) playFaults(ctx context.Context) {
	passes := func(wait time.Duration) bool {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
			return true
		}
	}

	for i := 0; passes(calmTime); i++ {
		f := faults[i%len(faults)]
		d.Faults("simulated fault: " + f.story)
		d.inflict(f)

		if !passes(faultTime) {
			return
		}
		d.Faults("mended")
		d.mend(f)
	}
}

func (d *demo) inflict(f fault) {
	for _, c := range f.cables {
		d.fabric.Pull(c[0])
	}
	if f.gpuOf != "" {
		d.machines[f.gpuOf].FailGPUs(1)
	}
}

func (d *demo) mend(f fault) {
	for _, c := range f.cables {
		d.fabric.Plug(c[0], c[1])
	}
	if f.gpuOf != "" {
		d.machines[f.gpuOf].FailGPUs(0)
	}
}
