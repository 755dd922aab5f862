package domain_test

import (
	"net/netip"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv/gnmiswitch"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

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
