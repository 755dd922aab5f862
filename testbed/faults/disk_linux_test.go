package faults

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

func merge(row yang.Row) mib.Edit { return mib.Edit{Ops: []mib.Op{mib.Merge.Op(row)}} }

// awaitRow waits until a role has a row of type R that satisfies ok.
func awaitRow[R yang.Row](t *testing.T, client *southbound.Client, ok func(R) bool) {
	t.Helper()
	table := yang.TableFor[R]()
	testenv.Eventually(t, func() error {
		snapshot, err := client.Fetch(t.Context(), southbound.Query{Tables: []*yang.Table{table}})
		for row := range mib.All[R](snapshot) {
			if ok(row) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("%s has no such row", table.Path()))
	})
}

func TestAFullDiskRefusesWritesAndStopsNothingElse(t *testing.T) {
	t.Parallel()
	l := lab.New(t, netns.EnterAsRoot)
	if l == nil {
		return
	}
	const diskBytes = 1 << 20
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", diskBytes)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	node := l.Machine("node").StartAgent(lab.GPUs(800, 800), lab.Settings{"state-dir": disk})
	leaf := l.Machine("leaf").StartAgent(lab.GPUs(0, 0))
	collector := l.Serve("collector", lab.Settings{"domain": "lab", "targets": []lab.Settings{node.OverGNMI()}, "state-dir": disk})
	collector.AwaitTopology("node in lab serving 800/800")
	lab.SetRemaining(t, node.Agent.Client(), 400)

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, diskBytes), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	edits := map[*lab.Role]mib.Edit{
		node.Agent: merge(&yang.ComputeConfig{GraphicsRemaining: new(uint32(100))}),
		collector:  merge(&yang.TopologyAddedTarget{Address: &leaf.Agent.Address, Protocol: yang.TargetProtocolGnmi}),
	}
	for role, edit := range edits {
		if err := role.Client().Edit(t.Context(), edit); err == nil || !strings.Contains(err.Error(), "no space left") {
			t.Errorf("a write to %s on a full disk: %v", role.Address, err)
		}
	}

	t.Log("both start again on the full disk, with what they had acknowledged, and follow the network")
	node.Agent.Restart()
	collector.Restart()
	collector.AwaitTopology("node in lab serving 400/800")
	lab.Cable(node, "eth0", leaf, "swp1")
	collector.AwaitTopology("node in lab serving 400/800", "leaf in lab forwarding 0/0", "leaf:swp1 - node:eth0")
	linkWas := func(event yang.ChangeEvent) func(*yang.TopologyChange) bool {
		return func(c *yang.TopologyChange) bool { return c.Kind == yang.ChangeKindLink && c.Event == event }
	}
	awaitRow(t, collector.Client(), linkWas(yang.ChangeEventAdded))
	node.Remove("eth0")
	awaitRow(t, collector.Client(), linkWas(yang.ChangeEventRemoved))
	testenv.Eventually(t, func() error {
		if !strings.Contains(collector.Output(), "no space left") {
			return errors.New("the collector has not logged that it cannot store its history")
		}
		return nil
	})

	t.Log("with room again, the writes succeed, and the history of the meantime is stored")
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	for role, edit := range edits {
		if err := role.Client().Edit(t.Context(), edit); err != nil {
			t.Error(err)
		}
	}
	if err := collector.Stop(); err != nil {
		t.Error(err)
	}
	collector.Restart()
	collector.AwaitTopology("node in lab serving 100/800", "leaf in lab forwarding 0/0")
	awaitRow(t, collector.Client(), linkWas(yang.ChangeEventRemoved))
}
