package topology

import (
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// sweep tells of a subnet whose one switch has its name, and of adapters as GUID and host's name.
func (b *bench) sweep(subnet string, adapters ...[2]string) {
	txn := new(mib.Snapshot).Begin()
	txn.Put(&yang.TopologyNode{Id: &subnet, Name: &subnet, Source: yang.NodeSourceSweep, EnabledCapabilities: new(uint32(lldpid.Bridge))})

	for _, adapter := range adapters {
		guid := &adapter[0]
		txn.Put(&yang.TopologyNode{Id: guid, Name: yang.Optional(adapter[1]), Source: yang.NodeSourceSweep})
		txn.Put(&yang.TopologyLink{
			Id: guid, ANode: &subnet, APort: guid, BNode: guid, BPort: new("HCA-" + *guid), BPortId: guid, SeenBy: yang.LinkWitnessBoth,
		})
	}
	b.SetSubnet(subnet, "east", txn.Snapshot().WithContact(fresh))
}

func TestAdaptersFoldByGUIDAndElseByName(t *testing.T) {
	b := newBench()
	b.sweep("ib", [2]string{"1", "GPU"}, [2]string{"2", "other"}, [2]string{"3", ""}, [2]string{"4", ""})
	b.sweep("io", [2]string{"5", "gpu"})
	apart := []string{"3:HCA-3 ib:3 both", "4:HCA-4 ib:4 both", "gpu@east:HCA-1 ib:1 both", "gpu@east:HCA-5 io:5 both", "ib:2 other@east:HCA-2 both"}
	b.wantLinks(t, apart...)

	rdma := func(index uint32, name, guid string) yang.Row {
		return &yang.ComputePort{Index: &index, Name: &name, Guid: &guid}
	}
	b.tell("gpu", fresh, host("gpu", serving, 800), rdma(1, "mlx5_0", "2"), rdma(2, "mlx5_1", "3"))
	b.wantLinks(t, "4:HCA-4 ib:4 both", "gpu:HCA-1 ib:1 both", "gpu:HCA-5 io:5 both", "gpu:mlx5_0 ib:2 both", "gpu:mlx5_1 ib:3 both")

	b.SetDevice("gpu", "east", nil)
	b.wantLinks(t, slices.Clone(apart)...)
}

func TestAHostThatIsOnlyHeardOnEthernetTakesItsAdapters(t *testing.T) {
	b := newBench()
	b.tell("leaf", fresh, switchNamed("leaf"), hears("swp1", "gpu.example.net", "eth0"), hears("swp2", "ubuntu", "eth0"))
	b.sweep("ib", [2]string{"1", "gpu"}, [2]string{"2", "ubuntu"})

	if got := b.nodeRow("gpu.example.net").GetOtherIds(); got != "1" || b.nodeRow("ubuntu@east") == nil {
		t.Errorf("got %q, or a factory's name has joined two machines", got)
	}
}
