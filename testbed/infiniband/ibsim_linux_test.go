package infiniband_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/ibdump"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

// A simulator is ibsim, whose sockets are private to the test's network namespace.
type simulator struct {
	*site
	console io.Writer
}

func simulate(t *testing.T, subnet *ibdump.Subnet, from *ibdump.Chip) simulator {
	t.Chdir(t.TempDir()) // The tools leave their make-believe sysfs here.
	t.Setenv("SIM_HOST", from.Name())
	t.Setenv("OSM_CACHE_DIR", ".")
	t.Setenv("OSM_TMP_DIR", ".")

	command := testenv.Program(t, "ibsim-run") + " " + testenv.Program(t, "ibnetdiscover")
	s := newSite(t, rackvane.Target{Protocol: "infiniband", Name: "compute", Command: command})

	ibsim := exec.CommandContext(t.Context(), testenv.Program(t, "ibsim"), "-s", newFile(t, subnet.Full()))
	console, err := ibsim.StdinPipe()
	s.must(errors.Join(err, ibsim.Start()))
	t.Cleanup(func() { _ = ibsim.Wait() })

	testenv.Eventually(t, func() error {
		if sockets, _ := os.ReadFile("/proc/net/unix"); !strings.Contains(string(sockets), "@sim:ctl") {
			return errors.New("ibsim does not listen")
		}
		return nil
	})

	sim := simulator{site: s, console: console}
	sim.manage()
	return sim
}

func (s simulator) run(tool string, args ...string) {
	s.Helper()
	args = append([]string{testenv.Program(s, tool)}, args...)
	if output, err := exec.CommandContext(s.Context(), "ibsim-run", args...).CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", tool, err, output)
	}
}

// manage has the subnet manager give out addresses, which the counters need.
func (s simulator) manage() { s.run("opensm", "--once", "--log_file", "opensm.log") }

func (s simulator) do(format string, args ...any) {
	_, err := fmt.Fprintf(s.console, format+"\n", args...)
	s.must(err)
}

func TestEachFaultIsFoundAndClearsWithTheRealTools(t *testing.T) {
	if !netns.Enter(t) {
		return
	}

	subnet := twoRacks.Build()
	name := func(chip string) string { return subnet.Find(chip).Name() }
	s := simulate(t, subnet, subnet.Find("gpu001 mlx5_0"))
	s.start(collector.New).expect()

	t.Log("rising errors")
	testenv.Eventually(t, func() error {
		if shown := s.show("gpu006"); shown.Ports[0].Counters == nil {
			return fmt.Errorf("the counters are unread: %+v", shown)
		}
		return nil
	})
	for chip, finding := range map[string]string{
		"leaf1-1":       "gpu001:mlx5_1 -- leaf1-1:1: leaf1-1:1",
		"gpu006 mlx5_0": "gpu006:mlx5_0 -- leaf2-0:2: gpu006:mlx5_0",
	} {
		s.do("PerformanceSet %q[1] PortCounters.SymbolErrorCounter=500", name(chip))
		s.expect("rising-errors: " + finding + " has counted 500 errors")

		node := strings.Fields(chip)[0]
		if got := s.show(node).Ports[0]; got.Counters["symbol-errors"] != 500 || got.Speed != 200_000 || got.State != "up" {
			t.Errorf("got %+v", got)
		}

		s.run("ibqueryerrors", "--skip-sl", "--clear-errors", "--suppress", "SymbolErrorCounter")
		s.expect()
	}

	t.Log("a narrowed link")
	const pathToLeaf = "0,1"
	s.run("ibportstate", "--Direct", pathToLeaf, "3", "width", "1")
	s.expect("slow-link: gpu003:mlx5_0 -- leaf1-0:3: it runs at 50 Gb/s (1x), slower than the 200 Gb/s of its peers")
	s.run("ibportstate", "--Direct", pathToLeaf, "3", "width", "2") // Which is 4x.
	s.expect()

	t.Log("a pulled cable")
	s.do("Unlink %q[2]", name("leaf2-1"))
	s.expect("lost-cable: gpu006:mlx5_1 -- leaf2-1:2: no carrier")
	s.do("ReLink %q[2]", name("leaf2-1"))
	s.expect()

	t.Log("a silent switch")
	s.do("Error %q 100", name("leaf2-0"))
	s.expect("partial-sweep: compute: the sweep is partial; it lacks the switch leaf2-0: no answer beyond port 3 of spine")
	s.expectMap("6 switches, 8 hosts, 0 nameless, 24 cables, 0 lost")
	s.do("Error %q 0", name("leaf2-0"))
	s.expect()

	t.Log("swapped cables")
	plug := func(first, second string) {
		s.do("Unlink %q[4]\nUnlink %q[4]", name("leaf2-0"), name("leaf2-1"))
		s.do("Link %q[4] %q[1]\nLink %q[4] %q[1]", name("leaf2-0"), name(first), name("leaf2-1"), name(second))
	}
	plug("gpu008 mlx5_1", "gpu008 mlx5_0")
	s.expect("swapped-rails: gpu008: mlx5_0 leads to leaf2-1:4, a leaf of mlx5_1; mlx5_1 leads to leaf2-0:4")

	plan := api.CheckCabling{Plan: []byte(`graph { "gpu008":"mlx5_0" -- "leaf2-0":"4"; "gpu008":"mlx5_1" -- "leaf2-1":"4" }`)}
	if checked, err := client.Ask(t.Context(), s.operator, plan); err != nil || checked.Counts["miswired"] != 2 {
		t.Errorf("got %+v, %v", checked, err)
	}
	plug("gpu008 mlx5_0", "gpu008 mlx5_1")
	s.expect()
}
