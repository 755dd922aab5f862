package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Host is one of a job's, with what has been read from it, which may be nil.
type Host struct {
	*fabric.Node
	Own *mib.Snapshot
}

// A Difference is a value that some parts of one host have, and most of their like do not.
type Difference struct {
	Host         *fabric.Node
	What         string
	Parts        []string
	Value, Usual string
}

// A trait is something that should be equal throughout a job.
type trait struct {
	name string
	// format is empty for a text, which differs unless it is the commonest. A number
	// differs if it is below the median by more than slack percent.
	format string
	slack  uint32
}

var (
	gpuCount  = trait{name: "GPU count", format: "%d"}
	model     = trait{name: "model"}
	driver    = trait{name: "driver version"}
	pcieWidth = trait{name: "PCIe width", format: "x%d"}
	maxClock  = trait{name: "maximum clock", format: "%d MHz"}
	// Sound GPUs at their power cap run at somewhat different clocks.
	clock     = trait{name: "clock under load", format: "%d MHz", slack: 15}
	linkSpeed = trait{name: "link speed", format: "%d Mb/s"}

	traits = []trait{gpuCount, model, driver, pcieWidth, maxClock, clock, linkSpeed}
)

// A sample is one part's value of a trait. It is compared with those of its cohort.
type sample struct {
	host   *fabric.Node
	part   string
	text   string
	number uint32
}

// A Comparison holds a job's hosts against each other.
type Comparison struct {
	// GPUs counts those that are listed one by one.
	GPUs    int
	cohorts map[trait]map[string][]sample
}

// Compare takes the samples of some hosts.
func Compare(hosts []Host) *Comparison {
	c := &Comparison{cohorts: map[trait]map[string][]sample{}}
	for _, t := range traits {
		c.cohorts[t] = map[string][]sample{}
	}

	for _, host := range hosts {
		c.sampleGPUs(host)
		c.sampleCables(host)
	}
	return c
}

// add leaves out a value that is not known.
func (c *Comparison) add(t trait, cohort string, s sample) {
	if s.text != "" || s.number > 0 {
		c.cohorts[t][cohort] = append(c.cohorts[t][cohort], s)
	}
}

// sampleGPUs leaves what has failed to its finding.
func (c *Comparison) sampleGPUs(host Host) {
	if host.State != yang.ComputeStateFault {
		c.add(gpuCount, "", sample{host: host.Node, number: host.GetGraphicsMax() / compute.Unit})
	}

	for gpu := range mib.All[*yang.ComputeDevice](host.Own) {
		if gpu.Class != yang.ComputeClassGraphics {
			continue
		}
		c.GPUs++
		if gpu.Healthy != nil && !*gpu.Healthy {
			continue
		}

		c.add(model, "", sample{host: host.Node, part: gpu.GetName(), text: gpu.GetModel()})
		c.add(driver, "", sample{host: host.Node, part: gpu.GetName(), text: gpu.GetDriverVersion()})
		c.add(pcieWidth, gpu.GetModel(), sample{host: host.Node, part: gpu.GetName(), number: gpu.GetPcieWidth()})
		c.add(maxClock, gpu.GetModel(), sample{host: host.Node, part: gpu.GetName(), number: gpu.GetMaxClock()})
		if gpu.GetProcesses() > 0 { // At rest a GPU lowers its clock.
			c.add(clock, gpu.GetModel(), sample{host: host.Node, part: gpu.GetName(), number: gpu.GetClock()})
		}
	}
}

// sampleCables compares like with like: the cables of one rail of one network.
func (c *Comparison) sampleCables(host Host) {
	speeds := map[string]uint32{}
	for port := range mib.All[*yang.ComputePort](host.Own) {
		speeds[port.GetName()] = port.GetSpeed()
	}

	for peer, link := range host.Peers() {
		if port := link.Port(host.Node); link.Lost == nil {
			cohort := link.GetNetwork() + " " + cmp.Or(peer.Rail, port)
			c.add(linkSpeed, cohort, sample{host: host.Node, part: port, number: cmp.Or(speeds[port], link.GetSpeed())})
		}
	}
}

// Compared names the traits of which there were values to hold against each other.
func (c *Comparison) Compared() (names []string) {
	for _, t := range traits {
		if slices.ContainsFunc(slices.Collect(maps.Values(c.cohorts[t])), func(cohort []sample) bool { return len(cohort) > 1 }) {
			names = append(names, t.name)
		}
	}
	return names
}

// Differences returns one for each host, trait and odd value.
func (c *Comparison) Differences() []*Difference {
	type key struct {
		host               *fabric.Node
		what, value, usual string
	}

	var all []*Difference
	found := map[key]*Difference{}
	for _, t := range traits {
		for _, name := range slices.SortedFunc(maps.Keys(c.cohorts[t]), text.CompareNatural) {
			usual, odd := t.judge(c.cohorts[t][name])
			for _, s := range odd {
				k := key{host: s.host, what: t.name, value: t.show(s), usual: t.show(usual)}
				if found[k] == nil {
					found[k] = &Difference{Host: k.host, What: k.what, Parts: []string{}, Value: k.value, Usual: k.usual}
					all = append(all, found[k])
				}
				if s.part != "" {
					found[k].Parts = append(found[k].Parts, s.part)
				}
			}
		}
	}
	return all
}

// judge takes the higher number or the later version as the usual one, where a cohort is evenly split.
func (t trait) judge(cohort []sample) (usual sample, odd []sample) {
	if t.format != "" {
		usual = slices.SortedFunc(slices.Values(cohort), func(a, b sample) int { return cmp.Compare(a.number, b.number) })[len(cohort)/2]
		least := uint64(usual.number) * uint64(100-t.slack) / 100
		return usual, slices.DeleteFunc(slices.Clone(cohort), func(s sample) bool { return uint64(s.number) >= least })
	}

	counts := map[string]int{}
	for _, s := range cohort {
		counts[s.text]++
	}
	usual = slices.MaxFunc(cohort, func(a, b sample) int {
		return cmp.Or(counts[a.text]-counts[b.text], text.CompareNatural(a.text, b.text))
	})
	return usual, slices.DeleteFunc(slices.Clone(cohort), func(s sample) bool { return s.text == usual.text })
}

func (t trait) show(s sample) string {
	if t.format == "" {
		return s.text
	}
	return fmt.Sprintf(t.format, s.number)
}
