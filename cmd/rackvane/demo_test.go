package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/testenv"
)

// A runningDemo is the demo, once it is ready.
type runningDemo struct {
	dir     string
	printed *transcript
}

func startDemo(t *testing.T) runningDemo {
	t.Helper()
	d := runningDemo{dir: filepath.Join(t.TempDir(), "the demo's state")}
	d.printed = background(t, "demo", "--state-dir", d.dir, "--healthy", "--port=0")
	testenv.Eventually(t, func() error {
		if !strings.Contains(d.printed.String(), "gnmi_cli") {
			return fmt.Errorf("the demo has printed %q", d.printed)
		}
		return nil
	})
	return d
}

// settings returns the flag for "client" (the controller), "east", "west" or "this-machine".
func (d runningDemo) settings(server string) string {
	return "--config=" + filepath.Join(d.dir, server+".yaml")
}

// suggestion returns the printed command that starts with the given words.
func (d runningDemo) suggestion(t *testing.T, start string) string {
	for line := range strings.Lines(d.printed.String()) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, start) {
			return line
		}
	}
	t.Fatalf("the demo suggests no %s", start)
	return ""
}

func TestDemo(t *testing.T) {
	d := startDemo(t)

	t.Run("topology", func(t *testing.T) {
		view := decode[api.TopologyAnswer](t, "topology", d.settings("client"))
		var measured, states []string
		for _, n := range view.Nodes {
			if !n.Simulated {
				measured = append(measured, n.Name)
			}
			states = append(states, n.Compute.State)
		}
		slices.Sort(states)
		if got := fmt.Sprint(len(view.Nodes), len(view.Links), measured, slices.Compact(states)); got != "19 32 [this-machine] [forwarding reserved serving]" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("compute only", func(t *testing.T) {
		view := decode[api.TopologyAnswer](t, "topology", "--compute-only", d.settings("client"))
		if len(view.Nodes) != 9 || view.Links == nil || len(view.Links) != 0 || len(view.Segments) != 1 || len(view.Segments[0].Nodes) != 9 {
			t.Errorf("got %+v", view)
		}
	})
	t.Run("neighbors", func(t *testing.T) {
		own := decode[api.NeighborsAnswer](t, "neighbors", d.settings("this-machine")).Neighbors
		relayed := decode[api.NeighborsAnswer](t, "neighbors", "--node", "this-machine", d.settings("east")).Neighbors
		for _, got := range [][]api.Neighbor{own, relayed} {
			if len(got) != 2 || got[0].LocalPort != "eth0" || got[0].SystemName != "east-leaf1" || got[0].PortID != "swp1" {
				t.Errorf("got %+v", got)
			}
		}
	})
	t.Run("place", func(t *testing.T) {
		view := decode[api.PlaceAnswer](t, "place", "--cpus", "2", "--domain", "WEST", d.settings("client"))
		if len(view.Nodes) != 1 || view.Nodes[0].Domain != "west" || view.Nodes[0].CPUs != 2 {
			t.Errorf("got %+v", view)
		}
		refuse(t, []string{"place", "--gpus", "1000", d.settings("client")}, "GPUs short")
		refuse(t, []string{"place", d.settings("client")}, "--gpus")
	})
	t.Run("impact", func(t *testing.T) {
		view := decode[api.ImpactAnswer](t, "impact", "EAST-LEAF4.example.net", d.settings("client"))
		if len(view.Degraded) != 2 || view.Degraded[0].Name != "gpu03" || len(view.CutOff) != 0 {
			t.Errorf("got %+v", view)
		}
	})
	t.Run("pool", func(t *testing.T) {
		testenv.Eventually(t, func() error {
			if listed := succeed(t, "pool", "list", d.settings("client")); strings.Count(listed, "mem0") < 8 {
				return errors.New(listed)
			}
			return nil
		})
		succeed(t, "pool", "allocate", "--id", "job1", "--host", "gpu01", "--kind", "memory", "--count", "2", d.settings("client"))
	})
	t.Run("the wrong role", func(t *testing.T) {
		refuse(t, []string{"topology", d.settings("this-machine")}, "ask a collector or a controller")
		refuse(t, []string{"neighbors", d.settings("east")}, "--node")
		refuse(t, []string{"neighbors", "--node", "nobody", d.settings("east")}, "nobody")
		refuse(t, []string{"demo", "--state-dir", d.dir}, "state-dir")
		if _, err := os.Stat(filepath.Join(d.dir, demoClient)); err != nil {
			t.Errorf("a second demo harmed the first: %v", err)
		}
	})
	t.Run("load moves", func(t *testing.T) {
		watched := background(t, "topology", "--watch", "-o", "json", d.settings("client"))
		testenv.Eventually(t, func() error {
			if strings.Count(watched.String(), "{\"nodes\":") < 2 {
				return errors.New("--watch has shown no change")
			}
			return nil
		})
	})
	t.Run("pasted snmpwalk", func(t *testing.T) {
		testenv.Program(t, "snmpwalk")
		output, err := exec.Command("sh", "-c", d.suggestion(t, "snmpwalk")).CombinedOutput()
		if err != nil || !strings.Contains(string(output), `"gpu07"`) {
			t.Errorf("%v: %s", err, output)
		}
	})
	t.Run("pasted gnmi_cli", func(t *testing.T) {
		output, err := exec.Command("sh", "-c", d.suggestion(t, "go tool gnmi_cli")+" -qt once -streaming_duration 3s").CombinedOutput()
		if !strings.Contains(string(output), "topology/totals/nodes, 19") {
			t.Errorf("%v: %s", err, output)
		}
	})
}
