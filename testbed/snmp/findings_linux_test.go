package snmp_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

var findingTrap = regexp.MustCompile(`rvFinding(Raised|Cleared)\t.*?rvFindingKind[^\t]*STRING: ([^\t]*)\t.*?rvFindingSubject[^\t]*STRING: ([^\t]*)`)

// awaitAlarms waits until snmptrapd has had exactly these of findings, under a community.
func awaitAlarms(t *testing.T, receiver *netns.Process, community string, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var got []string
		for _, trap := range findingTrap.FindAllStringSubmatch(linesWith(receiver.Output(), "community "+community), -1) {
			if trap[2] != "failed-target" { // A controller may or may not notice a restart.
				got = append(got, trap[1]+" "+trap[2]+" "+trap[3])
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("from the %s: got %q, want %q", community, got, want)
		}
		return nil
	})
}

func TestADeadLeafIsOneAlarmAndARestartNoStorm(t *testing.T) {
	t.Parallel()
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}

	const hosts = 4
	leaf1, leaf2 := l.Machine("leaf1"), l.Machine("leaf2")
	var targets []lab.Settings
	for i := 1; i <= hosts; i++ {
		gpu := l.Machine(fmt.Sprint("gpu", i))
		lab.Cable(gpu, "eth0", leaf1, fmt.Sprint("swp", i))
		lab.Cable(gpu, "eth1", leaf2, fmt.Sprint("swp", i))
		targets = append(targets, gpu.StartAgent(lab.GPUs(800, 800)).OverGNMI())
	}
	for _, leaf := range []*lab.Machine{leaf1, leaf2} {
		targets = append(targets, leaf.StartAgent(lab.GPUs(0, 0)).OverGNMI())
	}

	receiver := newNetSNMP(t, 0).snmptrapd("authCommunity log collector\nauthCommunity log controller\n")
	informing := func(community string) lab.Settings {
		return lab.Settings{"notify": []lab.Settings{{"address": snmptrapdAddress, "community": community, "inform": true}}}
	}
	collector := l.Serve("collector", lab.Settings{"domain": "east", "targets": targets, "snmp": informing("collector")})
	controller := l.Serve("controller", lab.Settings{
		"domains": []lab.Settings{{"name": "east", "address": collector.Address}}, "snmp": informing("controller"),
	})
	controller.AwaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetLinks() == 2*hosts })

	setLeaf := func(up bool) {
		for i := 1; i <= hosts; i++ {
			leaf1.SetUp(fmt.Sprint("swp", i), up)
		}
	}
	const raised, cleared = "Raised lost-switch leaf1", "Cleared lost-switch leaf1"

	setLeaf(false)
	awaitAlarms(t, receiver, "collector", raised)
	awaitAlarms(t, receiver, "controller", raised)

	t.Log("a collector that restarts tells what is still wrong, and nothing else")
	told := linesWith(receiver.Output(), "community collector")
	check(t, collector.Stop())
	collector.Restart()
	awaitAlarms(t, receiver, "collector", raised, raised)
	if news := strings.TrimPrefix(linesWith(receiver.Output(), "community collector"), told); strings.Count(news, "\n") != 1 {
		t.Errorf("the restart sent:\n%s", news)
	}

	setLeaf(true)
	awaitAlarms(t, receiver, "collector", raised, raised, cleared)
	awaitAlarms(t, receiver, "controller", raised, cleared)
}
