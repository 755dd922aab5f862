package answer

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/yang"
)

func TestANodeIsATargetAsSoonAsItHasJoined(t *testing.T) {
	site := onlyAsked{siteOf(&yang.TopologyJoinedNode{Id: new("key"), Name: new("gpu3"), Address: new("192.0.2.3:9339")})}
	want := []api.Target{{Address: "192.0.2.3:9339", Protocol: "gnmi", Name: "gpu3", Origin: "joined", State: "connecting"}}

	toRemove, err := ReadTargets(t.Context(), site, []string{"gpu3"})
	if diff := cmp.Diff(want, mustAsk(t, site, api.TargetList{}).Targets) + cmp.Diff(want, toRemove); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}
