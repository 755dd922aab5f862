package share

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/agent/internal/localsock"
	"github.com/rackvane/rackvane/agent/qpshare"
	_ "github.com/rackvane/rackvane/internal/testenv/fixture" // seeds rapid
)

func bulk(peer, qp string) qpshare.Task {
	return qpshare.Task{Peer: peer, Service: "train", Class: qpshare.Bulk, QP: qp}
}

func small(peer, service string) qpshare.Task {
	return qpshare.Task{Peer: peer, Service: service, Class: qpshare.Small}
}

func (t *table) mustAdmit(request qpshare.Task, user uint32) *task {
	k, err := t.admit(request, localsock.Process{User: user, PID: 1}, func(offer) {})
	if err != nil {
		panic(err)
	}
	return k
}

func TestWhoShares(t *testing.T) {
	table := newTable(math.MaxUint32)
	table.setRules(Rules{Protected: []string{"lock-*"}, NICs: []NIC{{"a", true}, {"b", false}}})
	on := func(nic string, k qpshare.Task) qpshare.Task { k.NIC = nic; return k }
	table.mustAdmit(bulk("2001:db8::1", "q1"), 0)
	table.mustAdmit(on("b", bulk("2001:db8::1", "q2")), 0)
	table.mustAdmit(bulk("unnamed", ""), 0)
	table.mustAdmit(qpshare.Task{Peer: "guarded", Service: "lock-sync", Class: qpshare.Bulk, QP: "q3"}, 0)

	want := qpshare.Placement{Action: qpshare.Share, QP: "q1", Tag: 1, Priority: "high"}
	if got := table.mustAdmit(small("2001:DB8:0::1", "beat"), 0).offer.Placement; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for why, k := range map[string]*task{
		"protected":         table.mustAdmit(small("2001:db8::1", "lock-manager"), 0),
		"protected carrier": table.mustAdmit(small("guarded", "beat"), 0),
		"unnamed QP":        table.mustAdmit(small("unnamed", "beat"), 0),
		"another peer":      table.mustAdmit(small("2001:db8::2", "beat"), 0),
		"another user":      table.mustAdmit(small("2001:db8::1", "beat"), 1000),
		"swapping":          table.mustAdmit(on("b", small("2001:db8::1", "beat")), 0),
		"bulk":              table.mustAdmit(bulk("2001:db8::1", "q4"), 0),
	} {
		if k.offer.Placement != (qpshare.Placement{Action: qpshare.Create}) {
			t.Errorf("%s: got %+v", why, k.offer.Placement)
		}
	}
}

func TestFullQPTakesNoMore(t *testing.T) {
	table := newTable(0)
	table.mustAdmit(bulk("p", "q"), 0)
	for range qpshare.MaxStreams {
		table.mustAdmit(small("p", "beat"), 0)
	}
	if got := table.status("").Peers["p"]; got != (Peer{Bulk: 1, Small: 256, Sharing: 255}) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAnAddressIsOfferedToAnotherProcess(t *testing.T) {
	for qp, want := range map[string]qpshare.Action{
		"train-0": qpshare.Create, "train:0": qpshare.Create, "job/rank": qpshare.Create,
		"/run/train.sock": qpshare.Share, "@train": qpshare.Share, "unix:/run/train.sock": qpshare.Share,
		"127.0.0.1:7000": qpshare.Share, "[::1]:7000": qpshare.Share, "localhost:7000": qpshare.Share, "tcp://gpu01:7000": qpshare.Share,
	} {
		// Processes that the agent cannot see are not known to be one.
		for _, pids := range [][2]int{{1, 2}, {0, 0}} {
			table := newTable(0)
			_, _ = table.admit(bulk("p", qp), localsock.Process{PID: pids[0]}, func(offer) {})
			k, _ := table.admit(small("p", "beat"), localsock.Process{PID: pids[1]}, func(offer) {})
			if k.offer.Action != want {
				t.Errorf("%s, between processes %v: got %s", qp, pids, k.offer.Action)
			}
		}
	}
}

func offers(tasks []*task) (all []offer) {
	for _, k := range tasks {
		all = append(all, k.offer)
	}
	return all
}

func TestPlacementsStayValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, rules := newTable(0), Rules{NICs: []NIC{{"a", true}}}
		table.setRules(rules)
		var live []*task
		service := rapid.SampledFrom([]string{"x", "y", "z"})
		t.Repeat(map[string]func(*rapid.T){
			"admit": func(t *rapid.T) {
				k := bulk(rapid.SampledFrom([]string{"p", "q"}).Draw(t, "peer"), "qp")
				k.Service, k.Class = service.Draw(t, "service"), rapid.SampledFrom([]qpshare.Class{qpshare.Small, qpshare.Bulk}).Draw(t, "class")
				live = append(live, table.mustAdmit(k, 0))
			},
			"end": func(t *rapid.T) {
				if len(live) > 0 {
					k := live[rapid.IntRange(0, len(live)-1).Draw(t, "task")]
					table.end(k)
					live = without(live, k)
				}
			},
			"protect": func(t *rapid.T) {
				rules.Protected = rapid.SliceOfN(service, 0, 1).Draw(t, "protected")
				table.setRules(rules)
			},
			"change mode": func(t *rapid.T) {
				before := offers(live)
				rules.NICs = []NIC{{"a", !rules.NICs[0].Sharing}}
				table.setRules(rules)
				if !slices.Equal(offers(live), before) {
					t.Fatal("a change of mode moved a task")
				}
			},
			"": func(t *rapid.T) {
				tags := map[uint32]bool{0: true}
				for _, k := range live {
					c := k.offer.carrier
					if c == nil {
						continue
					}
					if _, alive := table.tasks[c]; !alive || c.Class != qpshare.Bulk || k.Class != qpshare.Small || c.Peer != k.Peer ||
						rules.protects(k.Service) || rules.protects(c.Service) || tags[k.offer.Tag] {
						t.Fatalf("%+v is placed on %+v as %+v", k.Task, c.Task, k.offer.Placement)
					}
					tags[k.offer.Tag] = true
				}
			},
		})
	})
}

// cluster gives the tasks of 64 peers, each with one bulk and 7 small ones.
func cluster() (tasks []qpshare.Task) {
	for i := range 64 {
		peer := fmt.Sprintf("192.0.2.%d", i)
		tasks = append(tasks, bulk(peer, peer))
		for n := range 7 {
			tasks = append(tasks, small(peer, fmt.Sprint("small", n)))
		}
	}
	return tasks
}
