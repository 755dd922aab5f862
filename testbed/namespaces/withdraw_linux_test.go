package namespaces

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
)

// afterStop runs the commands that the packaged unit runs after an agent has ended.
// As there, they may fail.
func afterStop(t *testing.T, binary string, m *lab.Machine) {
	unit, err := os.ReadFile(testenv.Repo("packaging", "systemd", "rackvane-agent.service"))
	if err != nil {
		t.Fatal(err)
	}
	settings := m.Agent.File()
	paths := strings.NewReplacer("/etc/rackvane/agent.yaml", settings, "/var/lib/rackvane", filepath.Dir(settings))
	for _, line := range regexp.MustCompile(`(?m)^ExecStopPost=-/usr/bin/rackvane (.*)$`).FindAllStringSubmatch(string(unit), -1) {
		_ = m.Start(binary, strings.Fields(paths.Replace(line[1]))...).Wait()
	}
}

func TestLLDPDStopsAdvertisingAKilledAgent(t *testing.T) {
	lldpcli, binary := testenv.Program(t, "lldpcli"), fixture.Binary(t)
	l := lab.NewWith(t, binary, netns.EnterAsRoot)
	if l == nil {
		return
	}
	gpu, leaf, dir := l.Machine("gpu1"), l.Machine("leaf1"), netns.PublicDir(t)
	lab.Cable(gpu, "eth0", leaf, "swp1")
	socket, leafSocket := filepath.Join(dir, "gpu1"), filepath.Join(dir, "leaf1")
	gpu.StartLLDPD(socket, "-I", "eth0")
	leaf.StartLLDPD(leafSocket, "-I", "swp1")

	tlv := func(oui string) lab.Settings {
		return lab.Settings{"compute": lab.Settings{"tlv": lab.Settings{"oui": oui, "subtype": 7}}}
	}
	awaitHeard := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			show := leaf.Start(lldpcli, "-u", leafSocket, "-f", "keyvalue", "show", "neighbors", "details")
			err := show.Wait()
			var got []string
			for _, match := range regexp.MustCompile(`unknown-tlv.oui=(.*)`).FindAllStringSubmatch(show.Output(), -1) {
				got = append(got, match[1])
			}
			if err == nil && (fmt.Sprint(got) != fmt.Sprint(want) || !strings.Contains(show.Output(), "swp1")) {
				err = fmt.Errorf("the leaf hears the OUIs %v, want %v:\n%s", got, want, show.Output())
			}
			return err
		})
	}
	gpu.StartAgent(tlv("02-00-01"), lab.Settings{"lldp": lab.Settings{"socket": socket}})
	awaitHeard("02,00,01")
	if gpu.Start(binary, "withdraw", "--config", gpu.Agent.File()).Wait() == nil {
		t.Error("the capacity of a running agent was withdrawn")
	}

	t.Log("the unit withdraws what the agent sent, though the settings have changed since")
	gpu.Agent.Configure(tlv("02-00-02"))
	gpu.Agent.Kill()
	awaitHeard("02,00,01")
	afterStop(t, binary, gpu)
	awaitHeard()

	t.Log("or no longer load")
	gpu.Agent.Restart()
	awaitHeard("02,00,02")
	gpu.Agent.Configure(lab.Settings{"compute": "broken"})
	gpu.Agent.Kill()
	afterStop(t, binary, gpu)
	awaitHeard()

	t.Log("without the unit, the next start does")
	gpu.Agent.Configure(tlv("02-00-02"))
	gpu.Agent.Restart()
	awaitHeard("02,00,02")
	gpu.Agent.Configure(tlv("02-00-03"))
	gpu.Agent.Restart()
	awaitHeard("02,00,03")
	gpu.Agent.Configure(lab.Settings{"lldp": lab.Settings{"mode": "off"}})
	gpu.Agent.Restart()
	awaitHeard()
}
