package collector

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	pairNodes = "gpu1 gpu2 leaf1 "
	pairWhole = pairNodes + "gpu1:eth0-leaf1:p1 gpu2:eth0-leaf1:p2"
	pairHalf  = "gpu1 leaf1 gpu1:eth0-leaf1:p1"
)

// onPair runs a test, in a time of its own, on two hosts and their leaf. All are targets but those that are named.
func onPair(t *testing.T, test func(t *testing.T, p *plant, east *server), onlyHeard ...string) {
	synctest.Test(t, func(t *testing.T) {
		p := new(plant)
		for _, name := range onlyHeard {
			p.add(name, false)
		}
		p.lay("gpu1:eth0 leaf1:p1", "gpu2:eth0 leaf1:p2")

		east := p.collector(t)
		east.expect(pairWhole)
		test(t, p, east)
	})
}

func TestARestartRevivesNoDeadHost(t *testing.T) {
	for _, diesUnseen := range []bool{false, true} {
		onPair(t, func(t *testing.T, p *plant, east *server) {
			host := p.machine("gpu2")
			host.unreachable = true
			if !diesUnseen {
				east.read(host)
			}
			time.Sleep(time.Minute)
			east.restart()

			for _, m := range []*machine{p.machine("leaf1"), p.machine("gpu1"), host} {
				east.read(m)
				if !east.node(host).GetStale() {
					t.Fatalf("the host is fresh once %s is read", m.name)
				}
			}
			if complete := mib.Get(east.own(), &yang.TopologySurvey{}).GetComplete(); complete == diesUnseen {
				t.Errorf("the survey is complete: %v", complete)
			}

			t.Log("a leaf that still hears it after forget-after is not just holding a frame")
			east.wait(time.Hour + time.Second)
			if east.node(host).GetStale() {
				t.Error("the host is stale")
			}
		})
	}
}

func TestAVisitorIsNotRemembered(t *testing.T) {
	for _, capabilities := range []uint32{0, lldpid.Station, lldpid.Bridge | lldpid.Telephone} {
		onPair(t, func(t *testing.T, p *plant, east *server) {
			p.machine("gpu2").off = true
			east.read(p.machines...)
			before := east.built()

			t.Log("it takes the port of a host that is off")
			p.add("laptop", false).capabilities = capabilities
			cable := p.lay("laptop:en0 leaf1:p2")
			east.read(p.machines...)
			if got := east.built(); !strings.Contains(got, " laptop:en0-leaf1:p2") {
				t.Fatal(got)
			}

			cable.pulled = true
			east.read(p.machines...)
			east.expect(before)
		})
	}
}

func TestASwitchThatIsOnlyHeardIsRemembered(t *testing.T) {
	onPair(t, func(_ *testing.T, p *plant, east *server) {
		p.machine("leaf1").off = true
		east.restart()
		east.read(p.machines...)
		east.expect("gpu1 gpu2 !leaf1 !gpu1:eth0-leaf1:p1 !gpu2:eth0-leaf1:p2")
	}, "leaf1")
}

func TestACableThatTurnsUpElsewhereHasMoved(t *testing.T) {
	for _, byMAC := range []bool{false, true} {
		onPair(t, func(t *testing.T, p *plant, east *server) {
			p.machine("gpu2").byMAC = byMAC
			east.read(p.machines...)
			top := newController(t, east)

			p.wires[1].pulled = true
			east.read(p.machines...)
			top.follow(east)
			p.lay("gpu2:eth0 leaf1:p7")
			east.read(p.machines...)
			top.follow(east)

			for _, s := range []*server{east, top} {
				if got := s.built(); strings.Contains(got, "!") || strings.Contains(got, "p2") || !strings.HasSuffix(got, "-leaf1:p7") {
					t.Error(got)
				}
			}
		}, "gpu2")
	}
}

func TestANamesakeWithAnotherIDReplacesAHost(t *testing.T) {
	for _, onlyHeard := range [][]string{nil, {"gpu2"}} {
		for _, restarts := range []bool{false, true} {
			onPair(t, func(t *testing.T, p *plant, east *server) {
				slurm, host := east.slurm(), p.machine("gpu2")
				host.chassis = "02:00:00:00:ff:ff"
				if restarts {
					east.restart()
				}

				for _, m := range slices.Backward(p.machines) {
					east.read(m)
				}
				east.expect(pairWhole)
				if got := east.slurm(); got != slurm {
					t.Error(got)
				}
			}, onlyHeard...)
		}
	}
}

func TestHostsThatShareAChassisIDKeepTheirOwnCables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(plant)
		p.add("gpu1", false).chassis = p.add("gpu2", false).chassis
		p.lay("gpu1:eth0 leaf1:p1", "gpu2:eth0 leaf2:p1", "leaf1:up spine:d1", "leaf2:up spine:d2")
		east := p.collector(t)
		exports := east.exports()

		for _, off := range [][2]bool{{true, false}, {true, true}, {false, true}, {true, false}, {false, false}} {
			p.machine("gpu1").off, p.machine("gpu2").off = off[0], off[1]
			east.read(p.machines...)
			if got := east.exports(); got != exports {
				t.Fatalf("off: %v: %s\n%s", off, east.built(), got)
			}
		}
	})
}

func TestForgetTakesOutADeadHostForGood(t *testing.T) {
	for _, holds := range []bool{false, true} {
		for _, onlyHeard := range [][]string{nil, {"gpu2"}} {
			onPair(t, func(t *testing.T, p *plant, east *server) {
				top := newController(t, east)
				host := p.machine("gpu2")
				host.off, host.plugs[0].far.holds = true, holds
				east.read(p.machines...)
				top.follow(east)

				if err := east.forget("GPU2"); err != nil {
					t.Fatal(err)
				}
				east.expect(pairHalf)

				host.plugs[0].far.holds = false
				east.restart()
				east.read(p.machines...)
				east.expect(pairHalf)
				top.follow(east)
				top.wait(2 * time.Second)
				top.expect(pairHalf)

				host.off = false
				east.read(p.machines...)
				east.expect(pairWhole)
			}, onlyHeard...)
		}
	}
}

func TestForgetTakesOnlyWhatIsLostOfANodeThatAnswers(t *testing.T) {
	for _, subject := range []string{"leaf1", "leaf1:p2", "gpu2", "gpu2:ETH0"} {
		onPair(t, func(t *testing.T, p *plant, east *server) {
			p.wires[1].pulled = true
			east.read(p.machines...)
			east.expect(pairNodes + "gpu1:eth0-leaf1:p1 !gpu2:eth0-leaf1:p2")

			for _, unknown := range []string{"gpu3", "leaf1:p3", "leaf1:"} {
				if err := east.forget(unknown); !errors.Is(err, mib.ErrInvalid) {
					t.Errorf("%s: got %v", unknown, err)
				}
			}
			if err := errors.Join(east.forget("leaf1:p1"), east.forget(subject)); err != nil {
				t.Fatal(err)
			}

			east.expect(pairNodes + "gpu1:eth0-leaf1:p1")
			if got := east.slurm(); !strings.HasSuffix(got, "SwitchName=leaf1 Nodes=gpu1\nSwitchName=unplaced Nodes=gpu2\n") {
				t.Error(got)
			}
		})
	}
}

func TestARemovedTargetLeavesNothingThatIsMissed(t *testing.T) {
	for name, c := range map[string]struct {
		onlyHeard     []string
		off           bool
		removed, want string
	}{
		"a dead host":                   {removed: "gpu2", off: true, want: pairHalf},
		"a host that is still heard":    {removed: "gpu2", want: pairWhole},
		"the only teller of some hosts": {removed: "leaf1", onlyHeard: []string{"gpu2"}, want: pairHalf},
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", by a restart: ", restarts), func(t *testing.T) {
				onPair(t, func(t *testing.T, p *plant, east *server) {
					p.machine(c.removed).off = c.off
					east.read(p.machines...)

					p.machine(c.removed).address = ""
					east.cfg.Targets = p.targets()
					if restarts {
						east.restart()
					} else if err := east.roster.load(east.cfg); err != nil {
						t.Fatal(err)
					}

					east.read(p.machines...)
					east.expect(c.want)
					if rows := east.own().Len(yang.TableFor[*yang.TopologyBuiltTarget]()); rows != len(east.cfg.Targets) {
						t.Errorf("%d targets are remembered", rows)
					}
				}, c.onlyHeard...)
			})
		}
	}
}

func TestWhatStaysLostIsForgottenInTheEnd(t *testing.T) {
	for _, onlyHeard := range [][]string{nil, {"gpu2"}} {
		onPair(t, func(_ *testing.T, p *plant, east *server) {
			p.machine("gpu2").off = true
			east.read(p.machines...)

			time.Sleep(defaultRememberFor - time.Minute)
			east.restart()
			east.read(p.machines...)
			east.expect("gpu1 !gpu2 leaf1 gpu1:eth0-leaf1:p1 !gpu2:eth0-leaf1:p2")

			east.wait(2 * time.Minute)
			east.expect(pairHalf)
		}, onlyHeard...)
	}
}

func TestAPortThatLagsBehindItsFirstFramesLosesNoCable(t *testing.T) {
	onPair(t, func(_ *testing.T, p *plant, east *server) {
		cable := p.lay("gpu1:eth1 leaf1:p3")
		cable.pulled, cable.plugs[0].holds = true, true
		east.read(p.machines...)
		east.expect(pairNodes + "gpu1:eth0-leaf1:p1 gpu1:eth1-leaf1:p3 gpu2:eth0-leaf1:p2")

		east.wait(3 * time.Second)
		east.expect(pairNodes + "gpu1:eth0-leaf1:p1 !gpu1:eth1-leaf1:p3 gpu2:eth0-leaf1:p2")
	})
}

func TestSilenceAloneLosesNoCable(t *testing.T) {
	onPair(t, func(_ *testing.T, p *plant, east *server) {
		p.machine("leaf1").unreachable = true
		east.read(p.machines...)
		east.expect(pairWhole)
	}, "gpu2")
}

func TestAListedLinkGoesWithItsSetting(t *testing.T) {
	onPair(t, func(t *testing.T, p *plant, east *server) {
		east.cfg.CrossLinks = []rackvane.Link{{A: rackvane.Endpoint{Node: "gpu1", Port: "ib0"}, B: rackvane.Endpoint{Node: "gpu2", Port: "ib0"}}}
		east.restart()
		east.read(p.machines...)
		east.expect(pairNodes + "gpu1:eth0-leaf1:p1 gpu1:ib0-gpu2:ib0 gpu2:eth0-leaf1:p2")

		east.cfg.CrossLinks = nil
		if err := east.mapper.load(east.cfg); err != nil {
			t.Fatal(err)
		}
		east.expect(pairWhole)
	})
}

func TestAControllersListedLinkOutlastsItsNode(t *testing.T) {
	onPair(t, func(t *testing.T, p *plant, east *server) {
		top := newController(t, east)
		top.cfg.CrossLinks = []rackvane.Link{{A: rackvane.Endpoint{Node: "gpu1", Port: "ib0"}, B: rackvane.Endpoint{Node: "gpu2", Port: "ib0"}}}
		top.restart()
		top.follow(east)

		p.machine("gpu2").off = true
		east.read(p.machines...)
		top.follow(east)
		top.wait(time.Minute)
		top.expect("gpu1 !gpu2 leaf1 gpu1:eth0-leaf1:p1 !gpu1:ib0-gpu2:ib0 !gpu2:eth0-leaf1:p2")
	}, "gpu2")
}

func TestAnotherDomainsLastFrameRevivesNoHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const westAddress = "127.0.0.1:9341"
		p := new(plant)
		p.lay("gpu1:eth0 leaf1:p1")
		host, leaf := p.machine("gpu1"), p.machine("leaf1")
		east := newServer(t, New, Config{Domain: "east", Targets: p.targets()[1:]})
		west := newServer(t, New, Config{Domain: "west", Targets: p.targets()[:1]})
		east.read(leaf)
		west.read(host)

		top := newController(t, east)
		top.cfg.Domains = append(top.cfg.Domains, rackvane.Domain{Name: "west", Target: rackvane.Target{Address: westAddress, Plaintext: true}})
		expectStale := func(want bool) {
			t.Helper()
			if top.follow(east); top.node(host).GetStale() != want {
				t.Fatalf("the host is stale: %v", !want)
			}
		}
		top.restart()
		top.take(westAddress, west.passedUp())
		expectStale(false)

		host.unreachable = true
		west.restart()
		for range 2 { // Before its target has failed, and after.
			top.take(westAddress, west.passedUp())
			expectStale(true)
			west.read(host)
		}

		top.restart()
		expectStale(true)
		time.Sleep(2 * time.Hour)
		expectStale(false)
	})
}

func TestEverNewChassisIDsLeaveLittleBehind(t *testing.T) {
	onPair(t, func(t *testing.T, p *plant, east *server) {
		host, leaf := p.machine("gpu2"), p.machine("leaf1")
		for i := range 1100 {
			host.name, host.chassis = fmt.Sprint("gpu-", i), fmt.Sprintf("02:00:00:01:%02x:%02x", i>>8, i&0xff)
			east.take(leaf.address, leaf.report())
			east.mapper.loop.Do(func() {})
		}

		if lost := east.own().Len(yang.TableFor[*yang.TopologyLostNode]()); lost != 1000 {
			t.Errorf("%d nodes are lost", lost)
		}
	}, "gpu2")
}

func TestANewTargetIsAwaitedInSpiteOfTheMemory(t *testing.T) {
	onPair(t, func(t *testing.T, p *plant, east *server) {
		p.lay("gpu3:eth0 leaf1:p3")
		east.cfg.Targets = p.targets()
		east.restart()
		if got := east.slurm(); !strings.Contains(got, "not read the whole fabric") {
			t.Error(got)
		}

		east.read(p.machines...)
		if got := east.slurm(); !strings.Contains(got, "Nodes=gpu[1-3]") {
			t.Error(got)
		}
	})
}

func TestADamagedMemoryStopsTheStart(t *testing.T) {
	onPair(t, func(t *testing.T, _ *plant, east *server) {
		path := filepath.Join(east.daemon.StateDir, memoryFile)
		if err := errors.Join(east.daemon.Close(), os.WriteFile(path, []byte("damaged"), 0o600)); err != nil {
			t.Fatal(err)
		}

		_, err := New(east.cfg)
		if content, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path+" is damaged") || string(content) != "damaged" {
			t.Errorf("got %v, and the file has %.16q", err, content)
		}
	})
}

// BenchmarkLostCable pulls a cable and plugs it in again, up to the hosts that are cut off.
// The fabric is pods of 32 leaves.
func BenchmarkLostCable(b *testing.B) {
	for _, hosts := range []int{1024, 10240} {
		p := new(plant)
		var spines []*machine
		var leaf *machine
		for i := range hosts {
			if i%1024 == 0 {
				spines = []*machine{p.add(fmt.Sprint("spine", i, "a"), false), p.add(fmt.Sprint("spine", i, "b"), false)}
			}
			if i%32 == 0 {
				leaf = p.add(fmt.Sprint("leaf", i/32), true)
				for _, spine := range spines {
					p.connect(leaf.plug(spine.name), spine.plug(leaf.name))
				}
			}
			p.connect(p.add(fmt.Sprint("gpu", i), false).plug("eth0"), leaf.plug(fmt.Sprint("swp", i%32)))
		}
		east := p.collector(b)

		for name, cable := range map[string]*wire{"uplink": leaf.plugs[0].wire, "host": leaf.plugs[2].wire} {
			b.Run(fmt.Sprintf("%s/hosts=%d", name, hosts), func(b *testing.B) {
				for b.Loop() {
					for _, cable.pulled = range []bool{true, false} {
						east.take(leaf.address, leaf.report())
						east.mapper.loop.Do(func() {})
						east.shaper.CatchUp()
					}
				}
			})
		}
	}
}
