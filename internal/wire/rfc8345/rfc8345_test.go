package rfc8345

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/yang"
)

// listKeys names the key leaves of each of the view's lists.
var listKeys = map[string][]string{
	"network": {"network-id"}, "node": {"node-id"}, "link": {"link-id"}, "termination-point": {"tp-id"},
	"supporting-network":           {"network-ref"},
	"supporting-node":              {"network-ref", "node-ref"},
	"supporting-link":              {"network-ref", "link-ref"},
	"supporting-termination-point": {"network-ref", "node-ref", "tp-ref"},
}

// flatten returns a line for each entry and container, and checks keys against listKeys.
func flatten(t *testing.T, path string, members []datatree.Node) (lines []string) {
	var leaves []string
	for _, n := range members {
		switch {
		case n.Key:
		case n.IsLeaf():
			leaves = append(leaves, n.Name+"="+n.Value)
		case n.Kind == datatree.Container:
			lines = append(lines, flatten(t, path+"/"+n.Name, n.Members)...)
		default:
			for entry := range n.Entries {
				var names, values []string
				for _, member := range entry {
					if member.Key {
						names, values = append(names, member.Name), append(values, member.Value)
					}
				}
				if !slices.Equal(names, listKeys[n.Name]) {
					t.Errorf("%s has keys %v, want %v", n.Name, names, listKeys[n.Name])
				}
				lines = append(lines, flatten(t, path+"/"+n.Name+"["+strings.Join(values, ",")+"]", entry)...)
			}
		}
	}
	if leaves == nil && lines != nil {
		return lines
	}
	return append([]string{strings.Join(append([]string{path}, leaves...), " ")}, lines...)
}

func view(t *testing.T, rows ...yang.Row) []string {
	lines := flatten(t, "", View(fixture.Snapshot(rows...)).Members)
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], "/network")
	}
	return lines
}

func TestDomainsSupportTheJoinedNetwork(t *testing.T) {
	got := view(t,
		&yang.TopologyDomain{Name: new("east"), Nodes: new(uint32(2))},
		&yang.TopologyNode{Id: new("a"), Domain: new("east"), State: yang.ComputeStateServing, GraphicsMax: new(uint32(800))},
		&yang.TopologyNode{Id: new("b"), Domain: new("east")},
		&yang.TopologyNode{Id: new("c"), Domain: new("west")},
		&yang.TopologyLink{Id: new("1"), ANode: new("a"), APort: new("p"), BNode: new("b"), SeenBy: yang.LinkWitnessA},
		&yang.TopologyLink{Id: new("2"), ANode: new("a"), APort: new("p"), BNode: new("c"), BPort: new("q"), SeenBy: yang.LinkWitnessBoth, CrossDomain: new(true)},
	)
	want := strings.Split(`[east]/network-types/compute-topology
[east]/node[a] domain=east
[east]/node[a]/termination-point[p]
[east]/node[a]/compute state=serving graphics-max=800
[east]/node[b] domain=east
[east]/link[1-ab] heard=false
[east]/link[1-ab]/source source-node=a source-tp=p
[east]/link[1-ab]/destination dest-node=b
[east]/link[1-ba] heard=true
[east]/link[1-ba]/source source-node=b
[east]/link[1-ba]/destination dest-node=a dest-tp=p
[east]/totals nodes=2
[west]/network-types/compute-topology
[west]/node[c] domain=west
[west]/node[c]/termination-point[q]
[rackvane:joined]/network-types/compute-topology
[rackvane:joined]/supporting-network[east]
[rackvane:joined]/supporting-network[west]
[rackvane:joined]/node[a] domain=east
[rackvane:joined]/node[a]/supporting-node[east,a]
[rackvane:joined]/node[a]/termination-point[p]/supporting-termination-point[east,a,p]
[rackvane:joined]/node[a]/compute state=serving graphics-max=800
[rackvane:joined]/node[b] domain=east
[rackvane:joined]/node[b]/supporting-node[east,b]
[rackvane:joined]/node[c] domain=west
[rackvane:joined]/node[c]/supporting-node[west,c]
[rackvane:joined]/node[c]/termination-point[q]/supporting-termination-point[west,c,q]
[rackvane:joined]/link[1-ab] heard=false
[rackvane:joined]/link[1-ab]/source source-node=a source-tp=p
[rackvane:joined]/link[1-ab]/destination dest-node=b
[rackvane:joined]/link[1-ab]/supporting-link[east,1-ab]
[rackvane:joined]/link[1-ba] heard=true
[rackvane:joined]/link[1-ba]/source source-node=b
[rackvane:joined]/link[1-ba]/destination dest-node=a dest-tp=p
[rackvane:joined]/link[1-ba]/supporting-link[east,1-ba]
[rackvane:joined]/link[2-ab] heard=true cross-domain=true
[rackvane:joined]/link[2-ab]/source source-node=a source-tp=p
[rackvane:joined]/link[2-ab]/destination dest-node=c dest-tp=q
[rackvane:joined]/link[2-ba] heard=true cross-domain=true
[rackvane:joined]/link[2-ba]/source source-node=c source-tp=q
[rackvane:joined]/link[2-ba]/destination dest-node=a dest-tp=p`, "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestADomainMayHaveTheJoinedNetworksName(t *testing.T) {
	got := view(t, &yang.TopologyNode{Id: new("a"), Domain: new(joinedID)})
	if want := "[rackvane:joined_]/supporting-network[rackvane:joined]"; !slices.Contains(got, want) {
		t.Errorf("no %s in %q", want, got)
	}
}
