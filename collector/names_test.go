package collector

import (
	"fmt"
	"testing"

	"github.com/rackvane/rackvane/mib"
)

func TestNodesThatShareAName(t *testing.T) {
	var served mib.Store
	names, tree := newTreeNames(&served), new(mib.Snapshot)
	for _, step := range []struct {
		address, wanted    string
		snapshot           *mib.Snapshot
		successor, targets string
	}{
		{"a:1", "localhost", tree, "", "[localhost]"},
		{"b:1", "localhost", tree, "", "[b:1 localhost]"},
		{"c:1", "*", tree, "", "[b:1 c:1 localhost]"},
		{"a:1", "gpu01", tree, "b:1", "[b:1 c:1 gpu01]"},
		{"b:1", "localhost", tree, "", "[c:1 gpu01 localhost]"},
		{"b:1", "localhost", nil, "", "[c:1 gpu01]"},
	} {
		_, successor := names.serve(step.address, step.wanted, step.snapshot)
		if got := fmt.Sprint(served.Targets()); got != step.targets || successor != step.successor {
			t.Fatalf("%s as %q: got %s and heir %q", step.address, step.wanted, got, successor)
		}
	}
}
