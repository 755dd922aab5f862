package fabric_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
)

func TestTheSweptLinksOfANodeSortTogether(t *testing.T) {
	const switches, ports = 8, 64
	nodeOf := map[string]string{}
	var ids []string
	for i := range switches * ports {
		node := fmt.Sprint("leaf", i%switches)
		id := fabric.SweptLinkID(node, fmt.Sprint(i/switches), "spine", fmt.Sprint(i))
		ids, nodeOf[id] = append(ids, id), node
	}

	slices.Sort(ids)
	runs := slices.CompactFunc(ids, func(a, b string) bool { return nodeOf[a] == nodeOf[b] })
	if len(nodeOf) != switches*ports || len(runs) != switches {
		t.Errorf("%d IDs in %d runs, want %d in %d", len(nodeOf), len(runs), switches*ports, switches)
	}
}
