package doctor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

func TestPortsTellOurProcessFromAStranger(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	cfg := silentAgent(t, fixture.Certificates(t)("gpu01"))
	cfg.GNMI.Listen, cfg.SNMP.Listen = ":9339", "127.0.0.1:1161"
	expect(t, must(Agent(t.Context(), cfg, patient)), "ports", OK, ":9339 is free", ":1161 is free")

	start(t, cfg)
	cfg.HTTP.Listen = "127.0.0.1:8080"
	findings := must(Agent(t.Context(), cfg, patient))
	expect(t, findings, "settings", OK, "accepts")
	expect(t, findings, "ports", OK, ":9339 is held by the running agent", ":1161 is held by the running agent")
	expect(t, findings, "ports", Warning, "restart")

	// To an agent with another state folder, that one is a stranger.
	cfg.StateDir, cfg.GNMI.Listen = t.TempDir(), "127.0.0.1:9339"
	cfg.HTTP.Listen, cfg.NETCONF.Listen = "127.0.0.1:9339", "192.0.2.1:830"
	expect(t, must(Agent(t.Context(), cfg, patient)), "ports", Broken,
		fmt.Sprintf("(process %d)", os.Getpid()), "snmp.listen 127.0.0.1:1161 is held", "another listener's", "an address of this machine")
}

func TestCompetingSpeakers(t *testing.T) {
	t.Parallel()
	if !netns.EnterAsRoot(t) {
		return
	}
	here, there := netns.Current(t), netns.New(t)
	netns.Cable(here, "eth0", there, "swp1")
	var heard *packet.Conn
	there.Do(func() (err error) {
		heard, err = packet.Listen(must(net.InterfaceByName("swp1")), packet.Raw, unix.ETH_P_LLDP, nil)
		return err
	})
	defer heard.Close()
	dir := netns.PublicDir(t)
	look := func(mode, socket string, interfaces ...string) []Finding {
		cfg := agent.Config{LLDP: rackvane.LLDP{Mode: mode, Socket: filepath.Join(dir, socket), Interfaces: interfaces}}
		cfg.StateDir = dir
		return must(Agent(t.Context(), cfg, patient))
	}
	findings := look("auto", "lldpd.socket")
	expect(t, findings, "lldp", OK, "speaks LLDP itself")
	expect(t, findings, "privileges", OK, "CAP_NET_RAW")
	expect(t, look("auto", "lldpd.socket", "eth1"), "lldp", Broken, "lldp.interfaces")
	expect(t, look("lldpd", "lldpd.socket"), "lldp", Broken, "start lldpd")
	if frames := must(heard.Stats()).Packets; frames > 0 {
		t.Errorf("doctor sent %d LLDP frames", frames)
	}

	unknown := must(packet.Listen(must(net.InterfaceByName("eth0")), packet.Raw, unix.ETH_P_LLDP, nil))
	expect(t, look("auto", "lldpd.socket"), "lldp", Warning, "may send it too")
	_ = unknown.Close()

	here.StartLLDPD(filepath.Join(dir, "lldpd.socket"))
	testenv.Eventually(t, func() error {
		if len(taps()) == 0 {
			return errors.New("lldpd has opened no port")
		}
		return nil
	})
	expect(t, look("auto", "lldpd.socket"), "lldp", OK, "goes through lldpd")
	expect(t, look("auto", "elsewhere.socket"), "lldp", Broken, "set lldp.socket")
	expect(t, look("native", "lldpd.socket"), "lldp", Broken, "lldpd speaks on eth0 already; set lldp.mode to auto")
}

// A veth has no private flags, which is no error.
func TestEthtool(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	netns.Cable(netns.Current(t), "eth0", netns.New(t), "swp1")
	if card, err := readNIC("eth0"); err != nil || card.driver != "veth" || len(card.flags) > 0 {
		t.Errorf("got %v, %v", card, err)
	}
}

func TestSNMPDView(t *testing.T) {
	t.Parallel()
	snmpd := testenv.Program(t, "snmpd")
	if !netns.EnterAsRoot(t) {
		return
	}
	cfg := silentAgent(t, fixture.Certificates(t)("gpu01"))
	cfg.SNMP.AgentX = "tcp:127.0.0.1:705"
	cfg.SNMP.Users = []rackvane.SNMPUser{{Name: "nms", AuthPassword: "example-auth", PrivPassword: "example-priv"}}
	look := func(community string, patience time.Duration) []Finding {
		return must(Agent(t.Context(), cfg, Options{Timeout: patience, SNMPD: "127.0.0.1:1161", Community: community}))
	}
	expect(t, look("wide", time.Minute), "snmpd", Broken, "master agentx")

	dir := netns.PublicDir(t)
	conf := filepath.Join(dir, "test.conf")
	if err := os.WriteFile(conf, []byte(`[snmp] persistentDir `+dir+`
agentAddress udp:127.0.0.1:1161
master agentx
agentXSocket tcp:127.0.0.1:705
view wide included .1
view internet included .1.3
view system included .1.3.6.1.2.1.1
rocommunity wide default -V wide
rocommunity internet default -V internet
rocommunity system default -V system
createUser nms SHA-256 example-auth AES example-priv
rouser nms priv -V wide
`), 0o600); err != nil {
		t.Fatal(err)
	}
	netns.Current(t).Start(snmpd, "-f", "-Lo", "-C", "-c", conf, "-m", "", "-I", "-smux")
	await := func(verdict Verdict, detail string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			findings := look("wide", time.Minute)
			if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == verdict && f.Detail == detail }) {
				return fmt.Errorf("no %q in %v", detail, findings)
			}
			return nil
		})
	}
	await(Skipped, "its view shows our objects only while the agent runs")
	start(t, cfg)
	await(OK, "snmpd at 127.0.0.1:1161 shows LLDP-MIB")

	expect(t, look("", time.Minute), "snmpd", OK, "listens", "shows RACKVANE-MIB", "shows LLDP-MIB")
	expect(t, look("internet", time.Minute), "snmpd", Broken, "view NAME included .1.0.8802.1.1.2")
	expect(t, look("system", time.Minute), "snmpd", Broken, "not show RACKVANE-MIB", "not show LLDP-MIB")
	expect(t, look("wrong", time.Second), "snmpd", Broken, "--community")
}
