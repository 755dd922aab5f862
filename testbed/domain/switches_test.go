package domain_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/gnmiswitch"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func TestARingOfSixSystemsHasSixNodesAndSixCables(t *testing.T) {
	s := newSite(t)
	var (
		ring    []*gnmiswitch.Switch
		targets []rackvane.Target
		want    []string
	)
	for i, system := range gnmiswitch.Systems(time.Second) {
		ring = append(ring, gnmiswitch.Start(t, system, "leaf-"+strings.ToLower(system.Name), byte(i+1)))
		targets = append(targets, ring[i].Target())
	}
	for i, a := range ring {
		b := ring[(i+1)%len(ring)]
		gnmiswitch.Cable(a, 1, b, 2)
		want = append(want, cable(a.Hostname+":"+a.PortName(1), b.Hostname+":"+b.PortName(2)))
	}
	slices.Sort(want)

	east := s.start(collector.New, collector.Config{Common: s.serving(""), Domain: "east", Targets: targets})
	testenv.Eventually(t, func() error {
		snapshot, err := east.Fetch(t.Context(), southbound.Query{})
		if err != nil {
			return err
		}

		end := func(node, port string) string {
			return mib.Get(snapshot, &yang.TopologyNode{Id: &node}).GetName() + ":" + port
		}
		var got []string
		for link := range mib.All[*yang.TopologyLink](snapshot) {
			got = append(got, cable(end(link.GetANode(), link.GetAPort()), end(link.GetBNode(), link.GetBPort())))
		}
		slices.Sort(got)

		if all := summary(snapshot); !slices.Equal(got, want) || strings.Count(all, "@east") != 6 || strings.Count(all, ":fresh") != 6 {
			return fmt.Errorf("got %q in %s, want %q", got, all, want)
		}
		return nil
	})
}

func cable(a, b string) string { return min(a, b) + " -- " + max(a, b) }

func TestAddedAndDiscoveredSwitchesKeepTheirWayOfTrust(t *testing.T) {
	s := newSite(t)
	plain := gnmiswitch.Standard()
	plain.Plaintext = true
	a, b := gnmiswitch.Start(t, plain, "a", 1), gnmiswitch.Start(t, gnmiswitch.Standard(), "b", 2)
	a.Hear(1, gnmiswitch.Neighbor{Name: "b", ChassisID: b.ChassisID, PortID: "p1", Address: "127.0.0.2"})

	rule := rackvane.DiscoveryRule{Prefix: "127.0.0.2/32", Port: netip.MustParseAddrPort(b.Address).Port(), Target: b.Target()}
	rule.Address = ""
	east := s.start(collector.New, collector.Config{
		Common: s.serving(""), Domain: "east", Discovery: rackvane.Discovery{Allow: []rackvane.DiscoveryRule{rule}},
	})

	added := &yang.TopologyAddedTarget{
		Address: &a.Address, Protocol: yang.TargetProtocolGnmi, Plaintext: new(true),
		Username: new(gnmiswitch.Username), Password: new(gnmiswitch.Password),
	}
	if err := east.Edit(t.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(added)}}); err != nil {
		t.Fatal(err)
	}
	s.expect(east, "a-b a@east added:fresh b@east discovered:fresh")
}
