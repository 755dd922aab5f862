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
		{address: "a:1", wanted: "localhost", snapshot: tree, successor: "", targets: "[localhost]"},
		{address: "b:1", wanted: "localhost", snapshot: tree, successor: "", targets: "[b:1 localhost]"},
		{address: "c:1", wanted: "*", snapshot: tree, successor: "", targets: "[b:1 c:1 localhost]"},
		{address: "a:1", wanted: "gpu01", snapshot: tree, successor: "b:1", targets: "[b:1 c:1 gpu01]"},
		{address: "b:1", wanted: "localhost", snapshot: tree, successor: "", targets: "[c:1 gpu01 localhost]"},
		{address: "b:1", wanted: "localhost", snapshot: nil, successor: "", targets: "[c:1 gpu01]"},
	} {
		_, successor := names.serve(step.address, step.wanted, step.snapshot)
		if got := fmt.Sprint(served.Targets()); got != step.targets || successor != step.successor {
			t.Fatalf("%s as %q: got %s and heir %q", step.address, step.wanted, got, successor)
		}
	}
}
