package released

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

const (
	// The collector's state names this address, so the tests run in a namespace.
	agentNETCONF = "127.0.0.1:8830"
	agentChassis = "12:43:17:86:74:10"
)

var snmpUsers = []lab.Settings{{"name": "nms", "auth-password": "example-auth"}}

func storedState(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Repo("testbed", "released", "testdata", "acc3e35"))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func startAgent(l *lab.Lab, state string) *lab.Role {
	return l.Serve("agent", lab.Settings{
		"state-dir": state,
		"name":      "gpu01",
		"lldp":      lab.Settings{"mode": "off"},
		"users":     []lab.Settings{{"name": "all", "role": "admin", "password": "example"}},
		"netconf":   lab.Settings{"listen": agentNETCONF},
		"snmp":      lab.Settings{"listen": "127.0.0.1:1161", "users": snmpUsers},
	})
}

func startCollector(l *lab.Lab, state string) *lab.Role {
	return l.Serve("collector", lab.Settings{
		"state-dir": state,
		"domain":    "east",
		"snmp":      lab.Settings{"listen": "127.0.0.1:1162", "users": snmpUsers},
		"poller":    lab.Settings{"traps": lab.Settings{"listen": "127.0.0.1:1163", "users": snmpUsers}},
	})
}

// awaitTarget returns the collector's tree once its one target's state and reason have these words.
func awaitTarget(t *testing.T, collector *lab.Role, want string) (tree *mib.Snapshot) {
	t.Helper()
	client := collector.Client()
	testenv.Eventually(t, func() (err error) {
		tree, err = client.Fetch(t.Context(), southbound.Query{})
		target := mib.Get(tree, &yang.TopologyTarget{Address: new(agentNETCONF)})
		if got := fmt.Sprint(target.GetState(), " ", target.GetReason()); err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("the target is %s", got)
		}
		return err
	})
	return tree
}

func TestStateOfTheFirstReleaseOpensWhole(t *testing.T) {
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	state := storedState(t)
	startAgent(l, state)

	// This takes the stored target and its password, and the agent's stored host key.
	tree := awaitTarget(t, startCollector(l, state), "fresh")

	node := mib.Get(tree, &yang.TopologyNode{Id: new(agentChassis)})
	if node.GetState() != yang.ComputeStateReserved || node.GetGraphicsMax() != 800 || node.GetGraphicsRemaining() != 300 {
		t.Errorf("the agent has lost its chassis ID or its configuration: %+v", node)
	}

	configuration := running.Encode(tree)
	for path, want := range (running.Encoded{
		"/qp-cache/override":     {{"node": "gpu01", "threshold": "50000"}},
		"/qp-cache/policy":       {{"mode": "swap", "threshold": "20000"}},
		"/topology/added-target": {{"address": agentNETCONF, "host-key": "accept-new", "protocol": "netconf", "username": "all"}},
	}) {
		if diff := cmp.Diff(want, configuration[path]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}

	var history []string
	for c := range mib.All[*yang.TopologyChange](tree) {
		history = append(history, fmt.Sprint(c.GetSequence(), " ", c.GetTime(), " ", c.GetSubject(), " ", c.Event, " ", c.GetDetail()))
	}
	if diff := cmp.Diff([]string{
		"1 1798587246 leaf1 added forwarding",
		"2 1798587246 gpu01 added serving",
		"3 1798587246 leaf1:swp1 -- gpu01:eth0 added up",
		"4 1798587250 gpu01 changed serving -> reserved",
		"5 1798587253 leaf1 removed was forwarding",
		"6 1798587253 leaf1:swp1 -- gpu01:eth0 removed was up",
	}, history); diff != "" {
		t.Errorf("the history (-want +got):\n%s", diff)
	}

	for file, id := range map[string]string{
		"agent/snmp-engine.json":          "80007ed905773775bf6b83fc2203b43985",
		"collector/snmp-engine.json":      "80007ed9051edeae3d60c675997217c81a",
		"collector/snmp-trap-engine.json": "80007ed905150b13aab9e92245af4351f3",
	} {
		if stored, _ := os.ReadFile(filepath.Join(state, file)); !strings.Contains(string(stored), id+`","boots":2`) {
			t.Errorf("%s is not the same engine after one more boot: %s", file, stored)
		}
	}
}

func TestAHostKeyKnownToTheFirstReleaseKeepsAnotherOut(t *testing.T) {
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	startAgent(l, t.TempDir())
	awaitTarget(t, startCollector(l, storedState(t)), "the host key has changed")
}
