package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// frames returns a neighbour whose port ID is an interface's name.
func frames(localPort, chassis, portID string, changes ...func(*yang.ComputeRemote)) *yang.ComputeRemote {
	row := hears(localPort, chassis, portID)
	row.PortIdSubtype = new(uint32(lldpid.PortInterfaceName))
	for _, change := range changes {
		change(row)
	}
	return row
}

func called(name string) func(*yang.ComputeRemote) {
	return func(row *yang.ComputeRemote) { row.SystemName = &name }
}

func portAs(subtype uint32, description string) func(*yang.ComputeRemote) {
	return func(row *yang.ComputeRemote) {
		row.PortIdSubtype, row.PortDescription = &subtype, yang.Optional(description)
	}
}

func aGPUHost(row *yang.ComputeRemote) { withGPUs(row, 800) }

func aBridge(row *yang.ComputeRemote) {
	row.EnabledCapabilities, row.SystemDescription = new(uint32(lldpid.Bridge)), new("Some OS 9")
}

func plain(id string) *yang.ComputeLocal { return &yang.ComputeLocal{ChassisId: &id, Name: &id} }

func TestWhatIsMadeOfWhatIsHeard(t *testing.T) {
	const one, two = "02:00:00:00:00:01", "02:00:00:00:00:02"

	for name, c := range map[string]struct {
		reports [][]yang.Row
		want    string
	}{
		"a leaf forwards its host's frames": {
			reports: [][]yang.Row{
				{switchNamed("leaf"), frames("u1", "spine", "d1"), frames("p1", "gpu", "eth0", aGPUHost)},
				{switchNamed("spine"), frames("d1", "leaf", "u1"), frames("d1", "gpu", "eth0", aGPUHost)},
			},
			want: `gpu eth0 -- leaf p1 one-sided lldp
				leaf u1 -- spine d1 confirmed lldp
				spine d1 hears gpu eth0 forwarded`,
		},
		"a BMC has a name that does not give it away": {
			reports: [][]yang.Row{
				{switchNamed("leaf"), frames("p1", "gpu", "eth0", aGPUHost), frames("p1", one, one, called("r7u12"), portAs(lldpid.PortMAC, ""))},
			},
			want: `gpu eth0 -- leaf p1 one-sided lldp
				leaf p1 hears ` + one + " " + one + " second-speaker",
		},
		"hosts that tell no capabilities hang on a silent switch": {
			reports: [][]yang.Row{
				{plain("a"), frames("eth0", "b", "eth0"), frames("eth0", "c", "eth0")},
				{plain("b"), frames("eth0", "a", "eth0"), frames("eth0", "c", "eth0")},
			},
			want: `a eth0 hears b eth0 same-segment
				a eth0 hears c eth0 same-segment
				b eth0 hears a eth0 same-segment
				b eth0 hears c eth0 same-segment`,
		},
		"a switch sends each port's MAC, and no address": {
			reports: [][]yang.Row{
				{switchNamed("a"), frames("u1", one, "d1", called("spine"), aBridge)},
				{switchNamed("b"), frames("u1", two, "d2", called("spine"), aBridge)},
			},
			want: one + " d1 -- a u1 one-sided lldp\n" + one + " d2 -- b u1 one-sided lldp other-id",
		},
		"namesakes of one batch are heard on the same port of each": {
			reports: [][]yang.Row{
				{switchNamed("a"), frames("u1", one, "d1", called("spine"), aBridge)},
				{switchNamed("b"), frames("u1", two, "d1", called("spine"), aBridge)},
			},
			want: one + " d1 -- a u1 one-sided lldp\n" + two + " d1 -- b u1 one-sided lldp",
		},
		"a port ID may be an alias, unless the description bears it out": {
			reports: [][]yang.Row{{
				switchNamed("a"),
				frames("u1", "b", "etp1", portAs(lldpid.PortLocal, "")),
				frames("u2", "c", "Gi0/1", portAs(lldpid.PortLocal, "GigabitEthernet0/1")),
			}},
			want: `a u1 -- b etp1 one-sided lldp alias
				a u2 -- c Gi0/1 one-sided lldp`,
		},
		"lldpad describes a port": {
			reports: [][]yang.Row{{switchNamed("a"), frames("p1", "b", one, portAs(lldpid.PortMAC, "Interface   3 as eth1"))}},
			want:    "a p1 -- b eth1 one-sided lldp description",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench()
			for i, rows := range c.reports {
				b.tell(fmt.Sprint(i), fresh, rows...)
			}
			if diff := cmp.Diff(sortedLines(c.want), sortedLines(describe(b.flush()))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func sortedLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(line))
	}
	slices.Sort(lines)
	return lines
}

func TestAHeardPortKeepsEverySpelling(t *testing.T) {
	for want, row := range map[string]*yang.ComputeRemote{
		"Ten-GigabitEthernet1/0/1": frames("u1", "b", "XGE1/0/1", portAs(lldpid.PortInterfaceName, "Ten-GigabitEthernet1/0/1 Interface")),
		"Eth1/1":                   frames("u1", "b", "Eth1/1(Port1)", portAs(lldpid.PortLocal, "")),
		"eth0":                     frames("u1", "b", "eth0.100"),
	} {
		b := newBench()
		b.tell("a", fresh, switchNamed("a"), row)

		links := slices.Collect(mib.All[*yang.TopologyLink](b.flush()))
		if len(links) != 1 || !slices.Contains(fabric.SplitTexts(links[0].GetBSpellings()), want) {
			t.Errorf("%s is no spelling of %s", want, describe(b.published))
		}
	}
}

func TestALinkIsRetractedByEvidenceAndNotBySilence(t *testing.T) {
	b := newBench()
	onlyLink := func() string { return slices.Collect(mib.All[*yang.TopologyLink](b.flush()))[0].GetId() }

	b.tell("spine", fresh, switchNamed("spine"), frames("d1", "gpu", "eth0", aGPUHost))
	forwarded := onlyLink()

	b.tell("gpu", fresh, host("gpu", serving, 0), frames("eth0", "leaf", "p1"))
	cable := onlyLink()
	if cable == forwarded || !b.Retracted(forwarded) {
		t.Errorf("the forwarded frames are not retracted:\n%s", describe(b.published))
	}

	b.tell("gpu", fresh, host("gpu", serving, 0))
	if b.flush(); b.Retracted(cable) {
		t.Error("a cable that was pulled is retracted")
	}
}
