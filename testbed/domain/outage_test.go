package domain_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

// expectAnswer waits until a question's answer, or its refusal, has each of some texts.
func expectAnswer[A any](s *site, c *client.Client, question api.Question[A], wanted ...string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		answered, err := client.Ask(s.Context(), c, question)
		got := fmt.Sprintf("%+v %v", answered, err)
		if slices.ContainsFunc(wanted, func(want string) bool { return !strings.Contains(got, want) }) {
			return fmt.Errorf("%+v: got %s, want %q in it", question, got, wanted)
		}
		return nil
	})
}

func TestAnswersAndThePoolFollowAnOutageAndMaintenance(t *testing.T) {
	s := newSite(t)
	for _, host := range []string{"gpu1", "gpu2", "box"} {
		s.plug(host, "leaf1")
		s.plug(host, "leaf2")
	}

	disks := rackvane.AgentPool{Devices: []rackvane.PoolDevice{{Name: "disk", Backend: "simulated", Kind: "storage", Entities: 2}}}
	box := s.machine("box", 1, disks)
	east := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{
		box, s.machine("gpu1", 1, rackvane.AgentPool{Host: true}), s.machine("gpu2", 1, rackvane.AgentPool{}),
		s.machine("leaf1", 0, rackvane.AgentPool{}), s.machine("leaf2", 0, rackvane.AgentPool{}),
	}})
	top := s.operator(s.start(collector.NewController, collector.Config{
		Common:  s.serving(""),
		Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: east.Addr("gnmi")}}},
	}))
	expectAnswer(s, top, api.Impact{Node: "leaf1"}, "CutOff:[]", "Port:to-leaf1 Rail:to-leaf1")
	expectAnswer(s, top, api.CheckHealth{}, "Status:ok")
	expectAnswer(s, top, api.PoolList{}, "State:free", "Name:gpu1")

	allocate := func(id string) (*api.PoolOutcome, error) {
		return top.Allocate(t.Context(), api.PoolAllocate{ID: id, Host: "gpu1", Kind: "storage", Count: 1}, client.Wait{Timeout: time.Minute})
	}
	expectWithheld := func(why string) {
		t.Helper()
		expectAnswer(s, top, api.PoolList{}, "its lender "+why)
		if _, err := allocate("second"); !errors.Is(err, api.ErrNoRoom) || !strings.Contains(err.Error(), "lender box "+why) {
			t.Fatalf("got %v, want a refusal since the lender %s", err, why)
		}
	}
	if _, err := allocate("first"); err != nil {
		t.Fatal(err)
	}

	s.fabric.Pull(wires.End{Machine: "box", Port: "to-leaf1"})
	expectAnswer(s, top, api.Place{CPUs: 1}, "Name:gpu", "Left out: 1 node with a finding.")
	expectAnswer(s, top, api.Impact{Node: "leaf2"}, "CutOff:[{Name:box", "Request:first")
	expectAnswer(s, top, api.Show{Node: "box"}, "State:lost", "Kind:lost-cable", "Request:first")

	s.fabric.Pull(wires.End{Machine: "box", Port: "to-leaf2"})
	expectAnswer(s, top, api.Place{CPUs: 1}, "Left out: 1 node cut off.")
	expectWithheld("is cut off")

	s.startMaintenance(top, "box", time.Hour)
	expectAnswer(s, top, api.CheckHealth{}, "Status:ok", "Muted:true")
	expectAnswer(s, top, api.Place{CPUs: 1}, "Left out: 1 node in maintenance.")
	expectWithheld("is in maintenance")

	s.plug("box", "leaf1")
	s.plug("box", "leaf2")
	s.endMaintenance(top, "box", "Maintenance has ended: box")
	s.setOffer(box, false)
	expectWithheld("has compute.offer: false")

	s.setOffer(box, true)
	expectAnswer(s, top, api.PoolList{}, "State:free")
	if _, err := allocate("second"); err != nil {
		t.Fatal(err)
	}

	audit, err := client.Ask(t.Context(), s.operator(east), api.PoolAudit{ID: "first"})
	if err != nil || slices.ContainsFunc(audit.Entries, func(e api.AuditEntry) bool { return e.Action == "release" }) {
		t.Errorf("the first grant did not last: %+v, %v", audit, err)
	}
}

func (s *site) setOffer(agent rackvane.Target, offer bool) {
	s.Helper()
	c, err := southbound.NewClient(southbound.Config{TLS: s.identity}, agent)
	if err != nil {
		s.Fatal(err)
	}
	defer c.Close()

	if err := c.Edit(s.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: &offer})}}); err != nil {
		s.Fatal(err)
	}
}
