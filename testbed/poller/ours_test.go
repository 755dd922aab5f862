package poller

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

var user = rackvane.SNMPUser{Name: "poller", Auth: "sha256", AuthPassword: "example-auth", Priv: "aes", PrivPassword: "example-priv"}

func v3(address string, u rackvane.SNMPUser) rackvane.Target {
	return rackvane.Target{
		Address: address, Protocol: "snmp",
		Username: u.Name, Auth: u.Auth, AuthPassword: u.AuthPassword, Priv: u.Priv, PrivPassword: u.PrivPassword,
	}
}

// serve runs an agent's SNMP side over a store, and returns where it listens.
func serve(t *testing.T, cfg rackvane.SNMP, store *mib.Store) (address string, stop func()) {
	t.Helper()
	if cfg.AgentX == "" {
		cfg.Listen, cfg.Community, cfg.Users = "127.0.0.1:0", "lab", []rackvane.SNMPUser{user}
	}
	server, err := northbound.New(rackvane.Common{SNMP: cfg, Log: quiet}, northbound.Source{Role: "agent", Name: "gpu01", Store: store})
	if err != nil {
		t.Fatal(err)
	}
	return server.Addr("snmp"), fixture.Run(t, server.Run)
}

func agentStore() *mib.Store {
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Snapshot(&yang.ComputeLocal{Name: new("gpu01"), GraphicsMax: new(uint32(800))}))
	return store
}

func addNeighbors(store *mib.Store, first, count uint32) {
	store.Update(func(txn *mib.Txn) {
		for i := first; i < first+count; i++ {
			txn.Put(&yang.ComputeRemote{LocalPortIndex: &i, Index: &i, LocalPort: new(fmt.Sprint("swp", i)), ChassisId: new(fmt.Sprint("node", i))})
		}
	})
}

// supervise follows one target at an interval so long that only a trap brings a poll.
func supervise(t *testing.T, traps rackvane.Traps, target rackvane.Target) (awaitNeighbors func(int)) {
	t.Helper()
	store := new(mib.Store)
	cfg := southbound.Config{PollInterval: 24 * time.Hour, SNMP: rackvane.Poller{Traps: traps}, StateDir: t.TempDir(), Log: quiet}
	supervisor, err := southbound.NewSupervisor(cfg, store, southbound.Query{})
	if err == nil {
		err = supervisor.SetTargets([]rackvane.Target{target})
	}
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, supervisor.Run)
	awaitNeighbors = func(want int) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if snapshot := store.Snapshot(target.Address); snapshot.Contact().Fresh {
				return wantRows[*yang.ComputeRemote](snapshot, want)
			}
			return fmt.Errorf("not fresh: %+v", store.Snapshot(target.Address).Contact())
		})
	}
	awaitNeighbors(0)
	return awaitNeighbors
}

func TestRandomRowsSurviveSNMP(t *testing.T) {
	t.Parallel()
	store := new(mib.Store)
	address, _ := serve(t, rackvane.SNMP{}, store)
	rapid.Check(t, func(rt *rapid.T) {
		want := fixture.Change(rt, fixture.Change(rt, nil))
		store.Publish(mib.Self, want)
		target := v2c(address, "lab")
		if rapid.IntRange(0, 4).Draw(rt, "version") == 3 {
			target = v3(address, user)
		}
		got, err := fetch(t, target)
		if err == nil {
			err = fixture.Same(want, got)
		}
		if err != nil {
			rt.Fatal(err)
		}
	})
}

// checkRefusals requires that each mistake in a v3 user is named, and no secret.
func checkRefusals(t *testing.T, address string) {
	for want, spoil := range map[string]func(*rackvane.SNMPUser){
		"unknown user":  func(u *rackvane.SNMPUser) { u.Name = "nobody" },
		"auth-password": func(u *rackvane.SNMPUser) { u.AuthPassword = "example-wrong" },
		"auth protocol": func(u *rackvane.SNMPUser) { u.Auth = "sha" },
		"priv-password": func(u *rackvane.SNMPUser) { u.PrivPassword = "example-wrong" },
		"level":         func(u *rackvane.SNMPUser) { u.Priv, u.PrivPassword = "", "" },
	} {
		wrong := user
		spoil(&wrong)
		if _, err := fetch(t, v3(address, wrong)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "example-") {
			t.Errorf("got %v, want an error that names the %s", err, want)
		}
	}
}

func TestWrongUserIsNamed(t *testing.T) {
	t.Parallel()
	address, _ := serve(t, rackvane.SNMP{}, agentStore())
	checkRefusals(t, address)
}

func TestOurNotificationsBringAPoll(t *testing.T) {
	t.Parallel()
	for name, sink := range map[string]rackvane.SNMPTarget{
		"v2c trap": {Community: "lab"}, "v2c inform": {Community: "lab", Inform: true},
		"v3 trap": {User: &user}, "v3 inform": {User: &user, Inform: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := agentStore()
			sink.Address = testenv.FreeAddress(t)
			address, _ := serve(t, rackvane.SNMP{Notify: []rackvane.SNMPTarget{sink}}, store)
			target := v2c(address, "lab")
			if sink.User != nil {
				target = v3(address, user)
			}
			awaitNeighbors := supervise(t, rackvane.Traps{Listen: sink.Address}, target)
			addNeighbors(store, 1, 512)
			awaitNeighbors(512)
			addNeighbors(store, 513, 1)
			awaitNeighbors(513)
		})
	}
}

func TestSnmptrapBringsAPoll(t *testing.T) {
	t.Parallel()
	const tablesChange, tablesChangeV2 = "1.0.8802.1.1.2.0.0.1", "1.3.111.2.802.1.1.13.0.0.1"
	const asUser = "-v3 -l authPriv -u poller -a SHA-256 -A example-auth -x AES -X example-priv"
	for name, command := range map[string]string{
		"v1 trap":    "-v1 -c traps @ 1.0.8802.1.1.2.0 127.0.0.1 6 1 0",
		"v2c trap":   "-v2c -c traps @ 0 " + tablesChange,
		"v2c inform": "-Ci -v2c -c lab @ 0 " + tablesChangeV2,
		"v3 trap":    asUser + " -e 0x8000000001020304 @ 0 " + tablesChangeV2,
		"v3 inform":  "-Ci " + asUser + " @ 0 " + tablesChange,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := agentStore()
			address, _ := serve(t, rackvane.SNMP{}, store)
			traps := rackvane.Traps{Listen: testenv.FreeAddress(t), Community: "traps", Users: []rackvane.SNMPUser{user}}
			awaitNeighbors := supervise(t, traps, v2c(address, "lab"))
			addNeighbors(store, 1, 1)

			snmptrap := exec.CommandContext(t.Context(), testenv.Program(t, "snmptrap"), strings.Fields(strings.Replace(command, "@", traps.Listen, 1))...)
			snmptrap.Env = append(snmptrap.Environ(), "MIBS=", "SNMP_PERSISTENT_DIR="+t.TempDir())
			if output, err := snmptrap.CombinedOutput(); err != nil {
				t.Fatalf("snmptrap: %v\n%s", err, output)
			}
			awaitNeighbors(1)
		})
	}
}

func TestSNMPv3MayBeAnsweredFromAnotherAddress(t *testing.T) {
	t.Parallel()
	address, _ := serve(t, rackvane.SNMP{}, agentStore())
	agent, err := net.Dial("udp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { agent.Close() })

	asked, answering := snmprec.Listen(t, "127.0.0.1"), snmprec.Listen(t, "127.0.0.2")
	go func() {
		for datagram := make([]byte, 1<<16); ; {
			n, poller, err := asked.ReadFrom(datagram)
			if err != nil {
				return
			}
			_, _ = agent.Write(datagram[:n])
			if n, err = agent.Read(datagram); err == nil {
				_, _ = answering.WriteTo(datagram[:n], poller)
			}
		}
	}()

	eventuallyFetch(t, v3(asked.LocalAddr().String(), user), func(got *mib.Snapshot) error { return wantRows[*yang.ComputeLocal](got, 1) })
}
