package openconfig

import (
	"fmt"
	"strings"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func updateOf(spelled, value string) *gpb.Notification {
	path, _ := ygot.StringToStructuredPath(spelled)
	return &gpb.Notification{Update: []*gpb.Update{{Path: path, Val: gnmiwire.IETFJSON.Wrap([]byte(value))}}}
}

func snapshotOf(tree *Tree) *mib.Snapshot {
	device := Switch{TLV: compute.DefaultTLV}
	return device.Snapshot(Trees{LLDP: tree, System: tree, Interfaces: tree, QoS: tree}, time.Now())
}

func TestManagementAddressesInEachShape(t *testing.T) {
	const neighbor = "/lldp/interfaces/interface[name='a']/neighbors/neighbor[id=1]"
	for path, value := range map[string]string{
		"/state/management-address":   `"192.0.2.1,fe80::1"`,
		"/state":                      `{"vendor:management-addresses":[{"address":"192.0.2.1","type":"ipv4"}]}`,
		"/state/management-addresses": `["fe80::1","192.0.2.1"]`,
		"/state/management-addresses[address=192.0.2.1]/type":                     `"ipv4"`,
		"/state/management-addresses/management-address[address=192.0.2.1]/state": `{}`,
		"/mgmt-addresses/mgmt-address[address=192.0.2.1]/state/interface-number":  `7`,
	} {
		var tree Tree
		address := func(n *gpb.Notification) string {
			if err := tree.Apply(n, 0); err != nil {
				t.Fatal(err)
			}
			for row := range mib.All[*yang.ComputeRemote](snapshotOf(&tree)) {
				return row.GetLocalPort() + " " + row.GetManagementAddress()
			}
			return "no neighbour"
		}

		address(updateOf(neighbor+"/state/chassis-id", `"x"`))
		if got := address(updateOf(neighbor+path, value)); got != "a 192.0.2.1" {
			t.Errorf("%s: got %q", path, got)
		}
		deletion := &gpb.Notification{Delete: []*gpb.Path{updateOf(neighbor+path, "").GetUpdate()[0].GetPath()}}
		if got := address(deletion); got != "a " && path != "/state" {
			t.Errorf("%s: after its deletion, got %q", path, got)
		}
	}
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
		snapshotOf(&tree)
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
	f.Add("/interfaces/interface[name=eth1/1]", `{"state":{"ifindex":7,"mtu":0,"description":"\u001b","counters":{"in-octets":"9"}},"ethernet":{"state":{"port-speed":"SPEED_1GB"}}}`, "/")
	f.Add("/lldp/state/management-addresses[address=192.0.2.1]/type", `"ipv4"`, "/lldp/state/management-addresses")
	f.Fuzz(func(t *testing.T, path, value, deleted string) {
		var tree Tree
		_ = tree.Apply(updateOf(path, value), 0)
		snapshot := snapshotOf(&tree)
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
