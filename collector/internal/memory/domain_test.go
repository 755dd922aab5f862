package memory

import (
	"testing"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestADomainsWordChangesNoPublishedRow(t *testing.T) {
	m := New(true, new(member), time.Now())
	m.Configure(Config{ForgetAfter: time.Hour, RememberFor: time.Hour})

	id, address := new("gpu1"), "127.0.0.1:9340"
	served := new(mib.Snapshot).Begin()
	served.Put(&yang.TopologyTarget{Address: &address, State: yang.TargetStateFresh})
	served.Put(&yang.TopologyNode{Id: id, Source: yang.NodeSourceSelf})
	m.Begin(served, time.Now())
	m.Follow()
	before := served.Snapshot()

	// The domain adds nothing to the node but its own address.
	report := new(mib.Snapshot).Begin()
	report.Put(&yang.TopologyLostNode{Id: id, Source: yang.NodeSourceSelf})
	m.Hear(address, report.Snapshot())
	m.Follow()

	was, is := mib.Get(before, &yang.TopologyBuiltNode{Id: id}), mib.Get(served.Snapshot(), &yang.TopologyBuiltNode{Id: id})
	if was == nil || was.Via != nil || is.GetVia() != address {
		t.Errorf("the node came via %q, and now comes via %q", was.GetVia(), is.GetVia())
	}
}
