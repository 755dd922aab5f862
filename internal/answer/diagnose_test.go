package answer

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// verdict is each suspect with what speaks against it.
func verdict(diagnosed *api.DiagnoseAnswer) string {
	var suspects []string
	for _, suspect := range diagnosed.Suspects {
		words := []string{suspect.Node}
		for _, f := range suspect.Findings {
			words = append(words, f.Kind)
		}
		for _, d := range suspect.Differences {
			words = append(words, d.What+"="+d.Value)
		}
		if len(suspect.Flaps) > 0 {
			words = append(words, fmt.Sprint("flaps=", len(suspect.Flaps)))
		}
		suspects = append(suspects, strings.Join(words, " "))
	}
	return strings.Join(suspects, "; ")
}

func findingAt(kind, end string, severity yang.Severity, own bool) *yang.TopologyFinding {
	node, port, _ := strings.Cut(end, ":")
	return &yang.TopologyFinding{Id: new(text.Digest(kind, end)), Kind: &kind, Severity: severity, Subject: &end, Node: &node, Port: &port, Own: &own}
}

func cablesWent(ago time.Duration, cables ...string) (rows []yang.Row) {
	for i, cable := range cables {
		words := strings.FieldsFunc(cable, func(r rune) bool { return r == ' ' || r == ':' })
		rows = append(rows, &yang.TopologyChange{
			Sequence: new(uint32(i + 1)), Time: new(uint32(time.Now().Add(-ago).Unix())), Kind: yang.ChangeKindLink, Flap: new(true),
			Id: new(text.Digest(cable)), Subject: &cable, Node: &words[0], Peer: &words[2],
		})
	}
	return rows
}

func TestDiagnoseSuspectsWhatTheJobCrosses(t *testing.T) {
	const critical, warning = yang.SeverityCritical, yang.SeverityWarning
	uplink, silentLeaf := findingAt("lost-uplink", "leaf1a:u1", critical, false), findingAt("failed-target", "leaf1a", critical, false)
	lostWithIt := &yang.TopologyEffect{Id: new("e"), Kind: new("lost-cable"), Node: new("gpu1"), Port: new("a"), Own: new(true), Cause: silentLeaf.Id}

	for name, c := range map[string]struct {
		hosts string
		rows  []yang.Row
		want  string
	}{
		"a healthy job":             {hosts: "gpu[1-4]"},
		"another job's host":        {hosts: "gpu1", rows: []yang.Row{findingAt("fault", "gpu2", critical, true), findingAt("rising-errors", "leaf1a:p2", warning, true)}},
		"an uplink that it avoids":  {hosts: "gpu[1-2]", rows: []yang.Row{uplink, findingAt("few-uplinks", "leaf1b", warning, false)}},
		"an uplink that it takes":   {hosts: "gpu[2-3]", rows: []yang.Row{uplink, findingAt("few-uplinks", "leaf1b", warning, false)}, want: "leaf1a lost-uplink; leaf1b few-uplinks"},
		"errors at a leaf's port":   {hosts: "gpu[1-2]", rows: []yang.Row{findingAt("rising-errors", "leaf1a:p2", warning, true)}, want: "gpu2 rising-errors"},
		"a leaf that is only mute":  {hosts: "gpu[1-2]", rows: []yang.Row{silentLeaf}},
		"a leaf that is dead":       {hosts: "gpu[1-2]", rows: []yang.Row{silentLeaf, lostWithIt}, want: "leaf1a failed-target"},
		"a silent host":             {hosts: "gpu[1-2]", rows: []yang.Row{findingAt("failed-target", "gpu2", critical, false)}, want: "gpu2 failed-target"},
		"a cable that came back":    {hosts: "gpu[1-2]", rows: cablesWent(time.Minute, "gpu2:a leaf1a:p2"), want: "gpu2 flaps=1"},
		"a leaf that came back":     {hosts: "gpu[1-2]", rows: cablesWent(time.Minute, "gpu1:a leaf1a:p1", "gpu2:a leaf1a:p2"), want: "leaf1a flaps=2"},
		"a cable that went earlier": {hosts: "gpu[1-2]", rows: cablesWent(2*time.Hour, "gpu2:a leaf1a:p2")},
		"few uplinks come last": {
			hosts: "gpu[1-4]", want: "spine1 rising-errors; leaf1a few-uplinks",
			rows: []yang.Row{findingAt("few-uplinks", "leaf1a", warning, false), findingAt("rising-errors", "spine1", warning, true)},
		},
		"the gravest first": {
			hosts: "gpu[1-4]", want: "gpu4 fault; gpu3 over-threshold; gpu2 flaps=1",
			rows: append(cablesWent(time.Minute, "gpu2:a leaf1a:p2"), findingAt("over-threshold", "gpu3", warning, true), findingAt("fault", "gpu4", critical, true)),
		},
	} {
		if got := verdict(mustAsk(t, hall(c.rows...), api.Diagnose{Hosts: c.hosts})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDiagnoseFindsTheHostThatDiffers(t *testing.T) {
	for want, change := range map[string]func(*yang.ComputeDevice, *yang.ComputePort){
		"":                               func(gpu *yang.ComputeDevice, _ *yang.ComputePort) { gpu.Clock, gpu.Processes = new(uint32(345)), nil },
		"gpu3 clock under load=1100 MHz": func(gpu *yang.ComputeDevice, _ *yang.ComputePort) { gpu.Clock = new(uint32(1100)) },
		"gpu3 PCIe width=x8":             func(gpu *yang.ComputeDevice, _ *yang.ComputePort) { gpu.PcieWidth = new(uint32(8)) },
		"gpu3 driver version=580.1":      func(gpu *yang.ComputeDevice, _ *yang.ComputePort) { gpu.DriverVersion = new("580.1") },
		"gpu3 link speed=100000 Mb/s":    func(_ *yang.ComputeDevice, port *yang.ComputePort) { port.Speed = new(uint32(100_000)) },
	} {
		var targets []yang.Row
		for _, name := range []string{"gpu1", "gpu2", "gpu3"} {
			targets = append(targets, &yang.TopologyTarget{Address: new(name + ":9339"), Name: &name, Node: &name})
		}

		site := hall(targets...)
		for i := range uint32(3) {
			gpu := &yang.ComputeDevice{
				Name: new("0"), Class: yang.ComputeClassGraphics, Model: new("H200"), DriverVersion: new("570.9"),
				PcieWidth: new(uint32(16)), Clock: new(1980 - 100*i), Processes: new(uint32(1)),
			}
			port := &yang.ComputePort{Index: new(uint32(1)), Name: new("a"), Speed: new(uint32(400_000))}
			if i == 2 {
				change(gpu, port)
			}
			site.Store.Publish(fmt.Sprint("gpu", i+1), fixture.Snapshot(gpu, port))
		}

		diagnosed := mustAsk(t, site, api.Diagnose{Hosts: "gpu[1-4]"})
		unknown := strings.Join(diagnosed.Unknown, "\n")
		if got := verdict(diagnosed); got != want || !strings.Contains(unknown, "ports of gpu4 were not") || !strings.Contains(unknown, "Xids of gpu[1-3]") {
			t.Errorf("got %q, want %q; not known:\n%s", got, want, unknown)
		}
	}
}

func TestDiagnoseSaysHowFarAJobIsSpread(t *testing.T) {
	site := hall(
		&yang.TopologyAssignment{Id: new("1"), Name: new("gpu1"), Node: new("gpu1"), Job: new("7")},
		&yang.TopologyAssignment{Id: new("2"), Name: new("gpu3"), Node: new("gpu3"), Job: new("7")},
		findingAt("partial-sweep", "", yang.SeverityWarning, false),
		&yang.TopologyAssignment{Id: new("3"), Name: new("gpu9"), Job: new("7")},
	)

	job := mustAsk(t, site, api.Diagnose{Job: "7"})
	want := api.Spread{Hosts: 2, LeafGroups: 2, Switches: 6, Cables: 13, Hops: 3, Within: "hall", Summary: "2 hosts in 2 leaf groups, within hall, at most 3 switches apart"}
	if job.Spread != want || !strings.Contains(job.Unknown[0], "gpu9") || !strings.Contains(job.Unknown[1], "partial-sweep") {
		t.Errorf("got %+v, and %q", job.Spread, job.Unknown)
	}
	if near := mustAsk(t, site, api.Diagnose{Hosts: "gpu[3-4]"}).Spread; near.Switches != 2 || near.Hops != 1 || near.Within != "unit2" {
		t.Errorf("a job in one leaf group has %+v", near)
	}

	for _, q := range []api.Diagnose{{}, {Hosts: "gpu1", Job: "7"}, {Hosts: "spine1"}} {
		if _, err := Ask(t.Context(), site, q); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%+v gave %v", q, err)
		}
	}
}
