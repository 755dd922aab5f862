package cabling

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestMiswiredOnlyWhenThatIsKnown(t *testing.T) {
	const mac, unnamed, alias = "02:00:00:00:00:01", yang.PortDoubtUnnamed, "lldp alias"

	// Each is what leaf:p1 hears of a node that is no target, and the port that the plan has.
	for _, c := range []struct {
		heard, spellings, evidence string
		doubt                      yang.PortDoubt
		confidence                 yang.LinkConfidence
		planned, want              string
	}{
		{heard: "eth0", planned: "eth1", want: "miswired"},
		{heard: "eno1", planned: "rail0", want: "miswired"},
		{heard: "Te1/1", planned: "TenGigabitEthernet1/1", want: "1 of 1"},
		{heard: "eth0", confidence: yang.LinkConfidenceGuessed, planned: "eth1", want: "unverified"},
		{heard: "eth0", confidence: yang.LinkConfidenceDisputed, planned: "eth0", want: "unverified"},

		{heard: mac, doubt: unnamed, planned: "eth0", want: "unverified"},
		{heard: mac, doubt: unnamed, planned: "0200.0000.0001", want: "1 of 1"},
		{heard: mac, doubt: unnamed, planned: "0200.0000.0002", want: "miswired"},
		{heard: "531", doubt: unnamed, planned: "xe-0/0/1", want: "unverified"},
		{heard: "7", doubt: unnamed, planned: "8", want: "miswired"},

		{heard: "bond0", doubt: yang.PortDoubtAggregate, planned: "eth0", want: "unverified"},
		{heard: "br0", planned: "eth0", want: "unverified"},
		{heard: "vlan100", planned: "eth0", want: "unverified"},

		{heard: "etp1", evidence: alias, planned: "Ethernet0", want: "unverified"},
		{heard: "Eth1/1", evidence: alias, planned: "Ethernet0", want: "unverified"},
		{heard: "Eth1/1", evidence: alias, planned: "Ethernet1/2", want: "miswired"},
		{heard: "etp1", spellings: "Ethernet0", evidence: alias, planned: "Ethernet0", want: "1 of 1"},
		{heard: "etp1", spellings: "Ethernet0", evidence: alias, planned: "Ethernet4", want: "miswired"},
	} {
		s := fixture.Topology("leaf:p1 far:" + c.heard)
		txn := s.Begin()
		txn.Put(&yang.TopologyNode{Id: new("far"), Name: new("far"), Source: yang.NodeSourceNeighbor})
		for row := range mib.All[*yang.TopologyLink](s) {
			link := *row
			link.BDoubt, link.BSpellings, link.Evidence, link.Confidence = c.doubt, &c.spellings, &c.evidence, c.confidence
			txn.Put(&link)
		}

		if got := outcome(txn.Snapshot(), `graph { leaf:p1 -- far:"`+c.planned+`" }`); !strings.Contains(got, c.want) {
			t.Errorf("%s heard, %s planned: got %s, want %s", c.heard, c.planned, got, c.want)
		}
	}
}

func TestAFactorysNameContradictsNoPlan(t *testing.T) {
	const plan = "graph { leaf:p1 -- web1:eth0 }"
	for want, cables := range map[string][]string{
		"unverified": {"leaf:p1 localhost.localdomain:eth0"},
		"miswired":   {"leaf:p1 localhost.localdomain:eth0", "leaf:p2 web1:eth0"},
	} {
		if got := outcome(fixture.Topology(cables...), plan); !strings.HasPrefix(got, "0 of 1; "+want) {
			t.Errorf("%q: got %s, want %s", cables, got, want)
		}
	}
}

func TestPortsThatMayCountFromZeroAreUnverified(t *testing.T) {
	s := fixture.Topology("leaf: a:eth0", "leaf:p1 b:eth0", "leaf:p2 c:eth0")
	txn := s.Begin()
	for row := range mib.All[*yang.TopologyLink](s) {
		link := *row
		link.Confidence = yang.LinkConfidenceOneSided
		txn.Put(&link)
	}

	got := outcome(txn.Snapshot(), "graph { leaf:p1 -- a:eth0; leaf:p2 -- b:eth0; leaf:p3 -- c:eth0 }")
	if strings.Count(got, "unverified") != 3 || strings.Contains(got, "miswired") {
		t.Errorf("got %s", got)
	}
}
