package collector

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// hallsPerFault is how many random halls each fault is tried in.
const hallsPerFault = 4

// A fault breaks a hall. It returns the findings that must follow, and no others, each
// as its kind and the words that it must have.
type fault func(*hall) (want [][]string, mend func())

func one(words ...string) [][]string { return [][]string{words} }

// outages befall a hall that the collector has seen whole.
var outages = map[string]fault{
	"a host's cable is pulled": func(h *hall) ([][]string, func()) {
		p := h.anyRail()
		return one("lost-cable", p.String(), p.far.String()), pull(p)
	},
	"an uplink is pulled": func(h *hall) ([][]string, func()) {
		p := h.anyUplink()
		return one("lost-uplink", p.String(), p.far.String()), pull(p)
	},
	"a host loses every rail": func(h *hall) ([][]string, func()) {
		host := pick(h.random, h.hosts)
		return one("lost-host", host.name), pull(h.railsOf(host)...)
	},
	"a host loses power": func(h *hall) ([][]string, func()) {
		host := pick(h.random, h.hosts)
		if h.agents {
			return one("failed-target", host.name, host.address), set(&host.off, true)
		}
		return one("lost-host", host.name), set(&host.off, true)
	},
	"a leaf loses every uplink": func(h *hall) ([][]string, func()) {
		leaf := h.anyLeaf()
		return one("no-way-up", leaf.name), pull(h.uplinksOf(leaf)...)
	},
	"a leaf's ports are shut": func(h *hall) ([][]string, func()) {
		leaf := h.anyLeaf()
		return one("lost-switch", leaf.name), pull(leaf.plugs...)
	},
	"a leaf loses power": func(h *hall) ([][]string, func()) {
		leaf := h.anyLeaf()
		return one("failed-target", leaf.name, leaf.address), set(&leaf.off, true)
	},
	"a spine loses power": func(h *hall) ([][]string, func()) {
		spine := pick(h.random, h.spines)
		return one("failed-target", spine.name, spine.address), set(&spine.off, true)
	},
	"a unit's leaves lose power": func(h *hall) (want [][]string, mend func()) {
		leaves := pick(h.random, h.leaves)
		for _, leaf := range leaves {
			leaf.off, want = true, append(want, []string{"failed-target", leaf.name})
		}
		return want, func() {
			for _, leaf := range leaves {
				leaf.off = false
			}
		}
	},
	"a leaf stops answering": func(h *hall) ([][]string, func()) {
		leaf := h.anyLeaf()
		return one("failed-target", leaf.name, "no answer"), set(&leaf.unreachable, true)
	},
	"a GPU fails": func(h *hall) ([][]string, func()) {
		host := pick(h.random, h.hosts)
		return one("fault", host.name), set(&host.fault, "fell off the bus")
	},
	"a link flaps": func(h *hall) ([][]string, func()) {
		p, rates := h.anyRail(), &yang.ComputePortRates{CarrierChanges: new(uint32(8)), Errors: new(uint32(50))}
		p.rates, p.far.rates = rates, rates
		return one("flapping", p.String(), p.far.String()), func() { p.rates, p.far.rates = nil, nil }
	},
	"errors rise": func(h *hall) ([][]string, func()) {
		p := h.anyUplink()
		return one("rising-errors", p.String(), "900 errors"), set(&p.rates, &yang.ComputePortRates{Errors: new(uint32(900))})
	},
	"a counter saturates": func(h *hall) ([][]string, func()) {
		p := h.anyUplink()
		return one("saturated-counter", p.String()), set(&p.rates, &yang.ComputePortRates{Saturated: new("symbol-errors")})
	},
	"a port is paused": func(h *hall) ([][]string, func()) {
		p := h.anyRail().far
		return one("sustained-pause", p.String(), p.far.String()), set(&p.rates, &yang.ComputePortRates{InPauses: new(uint32(9000))})
	},
	"a rail slows down":    func(h *hall) ([][]string, func()) { return slowDown(h.anyRail()) },
	"an uplink slows down": func(h *hall) ([][]string, func()) { return slowDown(h.anyUplink()) },
	"a leaf's MTU is lowered": func(h *hall) ([][]string, func()) {
		p := h.anyRail()
		if !h.agents {
			return nil, set(&p.far.mtu, 1500) // Nothing tells the host's.
		}
		return one("mtu-mismatch", p.String(), "9000", "1500"), set(&p.far.mtu, 1500)
	},
	"a certificate nears its end": func(h *hall) ([][]string, func()) {
		leaf, ends := h.anyLeaf(), time.Now().Add(30*24*time.Hour+30*time.Second)
		row := &yang.TlsCertificate{Use: yang.CertificateUseIdentity, Subject: new("sw"), Ends: new(uint32(ends.Unix()))}
		return one("ending-certificate", leaf.name, leaf.address), set(&leaf.rows, []yang.Row{row})
	},
	"a node's renewal is overdue, and another's is not": func(h *hall) ([][]string, func()) {
		certificate := func(renews, ends time.Duration) []yang.Row {
			at := func(d time.Duration) *uint32 { return new(uint32(time.Now().Add(d).Unix())) }
			return []yang.Row{&yang.TlsCertificate{Use: yang.CertificateUseIdentity, Subject: new("node"), Renews: at(renews), Ends: at(ends)}}
		}
		late, sound := h.spines[0], h.spines[1]
		late.rows, sound.rows = certificate(-time.Hour, time.Hour+time.Minute), certificate(0, time.Hour)
		return one("ending-certificate", late.name), func() { late.rows = certificate(2*time.Hour, 4*time.Hour) }
	},
	"two rails change places":       swapRails,
	"a cable moves to another unit": misplaceRail,
}

// flaws are there before the collector first starts.
var flaws = map[string]fault{
	"a host lacks a rail": func(h *hall) ([][]string, func()) {
		p := h.anyRail()
		return one("missing-rail", p.machine.name, p.far.machine.name), pull(p)
	},
	"two rails are swapped":         swapRails,
	"a cable leads to another unit": misplaceRail,
	"a leaf lacks an uplink": func(h *hall) ([][]string, func()) {
		p := h.anyUplink()
		return one("few-uplinks", p.machine.name, p.far.machine.name), pull(p)
	},
	"a leaf has no uplink": func(h *hall) ([][]string, func()) {
		leaf := h.anyLeaf()
		return one("no-way-up", leaf.name), pull(h.uplinksOf(leaf)...)
	},
	"a link is slow": func(h *hall) ([][]string, func()) { return slowDown(h.anyRail()) },
	"a leaf has never had power": func(h *hall) ([][]string, func()) {
		leaf := h.anyLeaf()
		return one("failed-target", leaf.address), set(&leaf.off, true)
	},
	"a front-end network stands apart": func(h *hall) ([][]string, func()) {
		h.joinAllHosts("front1", 25_000)
		return nil, func() {}
	},
	"a front-end network on the spines needs no marking": func(h *hall) ([][]string, func()) {
		front := h.joinAllHosts("front1", 25_000)
		for _, uplink := range h.uplinksOf(h.anyLeaf()) {
			h.connect(h.addPlug(front, uplink.speed), h.addPlug(uplink.far.machine, uplink.speed))
		}
		return nil, func() {}
	},
	"a planned cable is not laid": func(h *hall) ([][]string, func()) {
		h.plan()
		p := h.anyRail()
		return one("missing-cable", p.String(), p.far.String()), pull(p)
	},
	"a cable is in the wrong port": func(h *hall) ([][]string, func()) {
		h.plan()
		p := h.anyRail()
		right, wrong := p.far, h.addPlug(p.far.machine, p.speed)
		h.connect(p, wrong)
		return one("miswired", right.String(), wrong.String()), func() { h.connect(p, right) }
	},
	"a host has fewer rails, as planned": func(h *hall) ([][]string, func()) {
		pull(h.anyRail(), h.anyUplink())
		h.plan()
		return nil, func() {}
	},
	"a cable is not in the plan": func(h *hall) ([][]string, func()) {
		p := h.anyUplink()
		mend := pull(p)
		h.plan()
		mend()
		return one("unplanned-cable", p.String(), p.far.String()), func() { h.plan(); h.reload() }
	},
}

func slowDown(p *plug) (want [][]string, mend func()) {
	usual := p.speed
	p.speed, p.far.speed = usual/4, usual/4
	return one("slow-link", p.String(), p.far.String()), func() { p.speed, p.far.speed = usual, usual }
}

func swapRails(h *hall) (want [][]string, mend func()) {
	host := pick(h.random, h.hosts)
	a, b := host.plugs[0], pick(h.random, h.railsOf(host)[1:])
	swap := func() {
		first, second := a.far, b.far
		h.connect(a, second)
		h.connect(b, first)
	}

	swap()
	return one("swapped-rails", host.name, a.name, b.name), swap
}

func misplaceRail(h *hall) (want [][]string, mend func()) {
	host, rail := pick(h.random, h.hosts), h.random.IntN(len(h.leaves[0]))
	p := host.plugs[rail]
	unit := slices.IndexFunc(h.leaves, func(leaves []*machine) bool { return leaves[rail] == p.far.machine })
	right, wrong := p.far, h.addPlug(h.leaves[(unit+1)%len(h.leaves)][rail], p.speed)

	h.connect(p, wrong)
	return one("stray-cable", host.name, p.name+" leads to "+wrong.String()), func() { h.connect(p, right) }
}

// plan makes today's cabling the plan.
func (h *hall) plan() {
	lines := []string{"graph G {"}
	for _, m := range h.machines {
		for _, p := range m.plugs {
			if !p.wire.pulled {
				lines = append(lines, fmt.Sprintf("%q:%q -- %q:%q", p.machine.name, p.name, p.far.machine.name, p.far.name))
			}
		}
	}

	h.config.Cabling.Plan = filepath.Join(h.TempDir(), "plan.dot")
	if err := os.WriteFile(h.config.Cabling.Plan, []byte(strings.Join(append(lines, "}"), "\n")), 0o600); err != nil {
		h.Fatal(err)
	}
}

// expect requires exactly these findings, beside those that are muted.
func (h *hall) expect(when string, want [][]string) {
	h.Helper()
	var lines []string
	for f := range mib.All[*yang.TopologyFinding](h.own()) {
		if !f.GetMuted() {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", f.GetKind(), f.GetSubject(), f.GetEvidence()))
		}
	}

	isFound := func(words []string) bool {
		return slices.ContainsFunc(lines, func(line string) bool {
			lacks := func(word string) bool { return !strings.Contains(line, word) }
			return strings.HasPrefix(line, words[0]+":") && !slices.ContainsFunc(words, lacks)
		})
	}
	counts := mib.Get(h.own(), &yang.TopologyHealth{})
	if len(lines) != len(want) || int(counts.GetCritical()+counts.GetWarning()) != len(want) ||
		slices.ContainsFunc(want, func(words []string) bool { return !isFound(words) }) {
		h.Fatalf("%s: want %q, got:\n%s", when, want, strings.Join(lines, "\n"))
	}
}

func inHalls(t *testing.T, test func(*hall)) {
	for seed := range uint64(hallsPerFault) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			// Each test has halls of its own.
			seed += 2 * uint64(len(t.Name())) * hallsPerFault
			synctest.Test(t, func(t *testing.T) { test(newHall(t, seed)) })
		})
	}
}

func TestEveryOutageIsFoundAndEndsWhenMended(t *testing.T) {
	for name, breakHall := range outages {
		t.Run(name, func(t *testing.T) {
			inHalls(t, func(h *hall) {
				h.start()
				h.settle()
				h.expect("healthy", nil)

				want, mend := breakHall(h)
				h.settle()
				h.expect("broken", want)

				mend()
				h.settle()
				h.expect("mended", nil)
			})
		})
	}
}

func TestEveryFlawIsFoundWithNoHistory(t *testing.T) {
	for name, breakHall := range flaws {
		t.Run(name, func(t *testing.T) {
			inHalls(t, func(h *hall) {
				want, mend := breakHall(h)
				h.start()
				h.settle()
				h.expect("broken", want)

				mend()
				h.settle()
				h.expect("mended", nil)
			})
		})
	}
}

func TestAnOutageOutlastsARestartAndTheTimeToForget(t *testing.T) {
	for _, name := range []string{"a host's cable is pulled", "a host loses power", "a leaf loses every uplink", "a leaf loses power"} {
		t.Run(name, func(t *testing.T) {
			inHalls(t, func(h *hall) {
				h.config.ForgetAfter = 2 * time.Minute
				h.start()
				h.settle()
				want, mend := outages[name](h)
				h.settle()

				time.Sleep(h.config.ForgetAfter)
				h.expect("later", want)

				h.stop()
				h.start()
				h.settle()
				h.expect("restarted", want)

				mend()
				h.settle()
				h.expect("mended", nil)
			})
		})
	}
}

// What place, diagnose and the schedulers read is the own leaf of a finding or an effect.
func TestADeadLeafHarmsItsHostsAndASilentOneDoesNot(t *testing.T) {
	inHalls(t, func(h *hall) {
		expectHarmed := func(when string, want []string) {
			h.settle()

			var got []string
			for effect := range mib.All[*yang.TopologyEffect](h.own()) {
				if effect.GetOwn() {
					got = append(got, effect.GetNodeName())
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				h.Errorf("%s: got %q, want %q", when, got, want)
			}
		}

		var hosts []string
		leaf := h.anyLeaf()
		for _, p := range leaf.plugs[len(h.spines):] {
			hosts = append(hosts, p.far.machine.name)
		}

		h.start()
		h.settle()

		leaf.unreachable = true
		expectHarmed("silent", nil)
		leaf.off = true
		expectHarmed("dead", hosts)
		leaf.off = false
		expectHarmed("silent again", nil)
	})
}

// A pager would ring for a finding that showed for only a moment.
func TestAHealthyHallHasNoFindingButItsStart(t *testing.T) {
	inHalls(t, func(h *hall) {
		h.start()
		synctest.Wait()
		h.expect("unread", one("starting", "not yet read"))

		watcher := h.collector.daemon.Store.Watch(mib.Self, yang.TableFor[*yang.TopologyFinding]())
		defer watcher.Close()
		go func() {
			for {
				select {
				case <-h.Context().Done():
					return
				case <-watcher.Ready():
				}

				for _, d := range watcher.Take() {
					for f := range mib.All[*yang.TopologyFinding](d.After) {
						if f.GetKind() != "starting" {
							h.Errorf("%s: %s: %s", f.GetKind(), f.GetSubject(), f.GetEvidence())
						}
					}
				}
			}
		}()

		h.settle()
		h.expect("read", nil)
	})
}

func TestMaintenanceMutesForItsTime(t *testing.T) {
	inHalls(t, func(h *hall) {
		h.start()
		h.settle()

		p, other := h.railsOf(h.hosts[0])[0], h.railsOf(h.hosts[1])[0]
		subject := pick(h.random, []string{p.machine.name, fabric.Subject(p.machine.name, p.name), fabric.Subject(p.far.machine.name, p.far.name)})
		window := &yang.TopologyMaintenanceWindow{Subject: &subject, Until: new(uint32(time.Now().Add(3 * time.Minute).Unix()))}
		if err := h.collector.daemon.Editors[yang.TableOf(window)].Edit(h.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(window)}}); err != nil {
			h.Fatal(err)
		}

		pull(p, other)
		h.settle()
		h.expect("in maintenance", one("lost-cable", other.String()))
		if muted := mib.Get(h.own(), &yang.TopologyHealth{}).GetMuted(); muted != 1 {
			h.Errorf("%d findings are muted", muted)
		}

		time.Sleep(3 * time.Minute)
		h.expect("after it", [][]string{{"lost-cable", p.String()}, {"lost-cable", other.String()}})
	})
}
