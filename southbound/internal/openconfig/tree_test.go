package openconfig

import (
	"fmt"
	"strings"
	"testing"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/yang"
)

func updateOf(spelled, value string) *gpb.Notification {
	path, _ := ygot.StringToStructuredPath(spelled)
	return &gpb.Notification{Update: []*gpb.Update{{Path: path, Val: gnmiwire.IETFJSON.Wrap([]byte(value))}}}
}

func TestRepeatsAndCountersChangeNothing(t *testing.T) {
	var tree Tree
	for frames := range 3 {
		if err := tree.Apply(updateOf("/lldp/state", fmt.Sprintf(`{"system-name":"leaf1","counters":{"frame-in":%d}}`, frames)), 0); err != nil {
			t.Fatal(err)
		}
		if tree.Changed() != (frames == 0) {
			t.Errorf("after update %d, Changed is %t", frames, tree.Changed())
		}
		tree.Snapshot(nil, compute.DefaultTLV)
	}
}

func TestTheTreeIsBounded(t *testing.T) {
	tree := Tree{nodes: maxNodes - 5}
	err := tree.Apply(updateOf("/lldp/interfaces/interface", `[{"name":"a"},{"name":"b"},{"name":"c"},{"name":"d"}]`), 0)
	if !strings.Contains(fmt.Sprint(err), "the limit") || tree.nodes > maxNodes+1 {
		t.Errorf("%d nodes, and %v", tree.nodes, err)
	}
}

func FuzzTree(f *testing.F) {
	f.Add("/lldp/state/chassis-id", `"02:00:00:00:00:01"`, "/lldp/state")
	f.Add("/lldp/interfaces/interface[name=a]/neighbors", `{"neighbor":{"1":{"id":"1","state":{"chassis-id":"x"}}}}`, "/lldp/interfaces/interface")
	f.Add("/", `{"lldp":{"interfaces":{"interface":[{"name":"a","neighbors":{"neighbor":[{"id":1,"state":{"chassis-id":"x"},
		"custom-tlvs":{"tlv":[{"type":127,"oui":"00005e","oui-subtype":"42","state":{"value":"AAAAAAAAAAAAAAAAAAAAAg=="}}]}}]}}]}}}`, "/x")
	f.Fuzz(func(t *testing.T, path, value, deleted string) {
		var tree Tree
		_ = tree.Apply(updateOf(path, value), 0)
		snapshot := tree.Snapshot(nil, compute.DefaultTLV)
		for table := range yang.Tables() {
			for _, row := range snapshot.Rows(table) {
				for _, column := range table.Columns {
					if v, ok := column.Get(row); ok && (column.Check(v) != nil || text.Clean(v.Text) != v.Text) {
						t.Errorf("%s is %q", column.Path(), v.Text)
					}
				}
			}
		}
		_ = tree.Apply(&gpb.Notification{Delete: []*gpb.Path{updateOf(deleted, "").GetUpdate()[0].GetPath()}}, 0)
		tree.Expire(1)
		if tree.nodes != 0 || len(tree.root.children) != 0 {
			t.Errorf("%d nodes outlive all their leaves", tree.nodes)
		}
	})
}
