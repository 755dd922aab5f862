package manager

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	agentGUID  = "00000000-0000-0000-0000-00000000000a"
	entityGUID = "00000000-0000-0000-0000-00000000000e"
)

func openLedger(t *testing.T) ledger.Ledger {
	l, err := ledger.OpenBolt(filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// newManager returns one whose domain is a host with one entity, at each address.
func newManager(send func(context.Context, string, mib.Edit) error, addresses ...string) *Manager {
	env := Env{Served: new(mib.Store), Targets: new(mib.Store), Send: send, Log: slog.New(slog.DiscardHandler)}
	txn := new(mib.Snapshot).Begin()
	txn.Put(&yang.PoolLocal{Guid: new(agentGUID), Name: new("gpu01")})
	txn.Put(&yang.PoolHost{Guid: new(agentGUID), Name: new("gpu01")})
	txn.Put(&yang.PoolEntity{Guid: new(entityGUID), Kind: yang.PoolKindAi, State: yang.EntityStateFree})
	for _, address := range addresses {
		env.Targets.Publish(address, txn.Snapshot().WithContact(mib.Contact{Fresh: true, Since: time.Now()}))
	}
	return New(allocation.Config{NewToken: func() grant.Token { return "0123456789abcdef" }}, env)
}

func request(id string) mib.Edit {
	need := grant.Need{ID: id, Kind: yang.PoolKindAi, Count: 1, Queue: true}
	return mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(need.Row("gpu01"))}}
}

func ignore(context.Context, string, mib.Edit) error { return nil }

// A hookedLedger runs a function before its first commit.
type hookedLedger struct {
	ledger.Ledger
	hook func()
}

func (l hookedLedger) Commit(ctx context.Context, batch ledger.Batch) error {
	l.hook()
	return l.Ledger.Commit(ctx, batch)
}

func TestASuccessorSeesTheLastWriteAndFencesTheNext(t *testing.T) {
	l, old, successor := openLedger(t), newManager(ignore, "a:1"), newManager(ignore, "a:1")
	ended := make(chan error, 1)
	go func() { ended <- old.Run(t.Context(), l) }()
	if err := old.Edit(t.Context(), request("first")); err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, func(ctx context.Context) error {
		return successor.Run(ctx, hookedLedger{Ledger: l, hook: sync.OnceFunc(func() {
			if err := old.Edit(ctx, request("last")); err != nil {
				t.Error(err)
			}
		})})
	})
	if err := successor.Edit(t.Context(), request("next")); err != nil {
		t.Fatal(err)
	}
	if n := successor.env.Served.Snapshot(mib.Self).Len(requests); n != 3 {
		t.Errorf("the successor has %d of 3 requests", n)
	}
	if err := old.Edit(t.Context(), request("late")); !errors.Is(err, ledger.ErrDeposed) || !errors.Is(<-ended, ledger.ErrDeposed) {
		t.Errorf("the old manager's write: %v", err)
	}
}

func TestOrdersTakeTheAddressThatCanBeWrittenAndTellOfRefusals(t *testing.T) {
	m := newManager(func(_ context.Context, address string, _ mib.Edit) error {
		return mib.Refuse(mib.ErrDenied, "%s: writing needs the role admin", address)
	}, "a:161", "b:9339", "c:161")
	m.env.Served.Update(func(txn *mib.Txn) {
		txn.Put(&yang.TopologyTarget{Address: new("a:161"), Protocol: yang.TargetProtocolSnmp})
		txn.Put(&yang.TopologyTarget{Address: new("c:161"), Protocol: yang.TargetProtocolSnmp})
	})
	l := openLedger(t)
	fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, l) })
	if err := m.Edit(t.Context(), request("r")); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		row := mib.Get(m.env.Served.Snapshot(mib.Self), &yang.PoolEntity{Guid: new(entityGUID)})
		if row.GetReason() != "b:9339: writing needs the role admin" {
			return errors.New("the reason is " + row.GetReason())
		}
		return nil
	})
}

func TestNearestFollowsTheTopology(t *testing.T) {
	m := newManager(ignore, "host:1")
	host := m.env.Targets.Snapshot("host:1").Begin()
	host.Clear(entities)
	host.Put(&yang.ComputeLocal{ChassisId: new("host")})
	m.env.Targets.Publish("host:1", host.Snapshot())
	for _, node := range []string{"1", "2", "3"} {
		guid, txn := new(agentGUID[:35]+node), new(mib.Snapshot).Begin()
		txn.Put(&yang.PoolLocal{Guid: guid, Name: &node})
		txn.Put(&yang.ComputeLocal{ChassisId: &node})
		txn.Put(&yang.PoolEntity{Guid: guid, DeviceGuid: guid, Kind: yang.PoolKindAi, State: yang.EntityStateFree})
		m.env.Targets.Publish(node, txn.Snapshot().WithContact(mib.Contact{Fresh: true}))
	}
	l := openLedger(t)
	fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, l) })
	for _, node := range []string{"3", "1", "2"} {
		m.env.Served.Update(func(txn *mib.Txn) { txn.Put(&yang.TopologyLink{Id: new("link"), ANode: new("host"), BNode: &node}) })
		if err := m.Edit(t.Context(), request("r"+node)); err != nil {
			t.Fatal(err)
		}
		if row := mib.Get(m.env.Served.Snapshot(mib.Self), &yang.PoolEntity{Guid: new(agentGUID[:35] + node)}); row.GetRequest() != "r"+node {
			t.Errorf("the entity of the cabled node %s went to %q", node, row.GetRequest())
		}
	}
}

func TestAgentsWithOneGUIDGetNothingUntilTheCopyIsGone(t *testing.T) {
	m := newManager(ignore, "a:1", "b:1")
	twin := m.env.Targets.Snapshot("b:1").Begin()
	twin.Put(&yang.PoolLocal{Guid: new(agentGUID), Name: new("gpu02")})
	m.env.Targets.Publish("b:1", twin.Snapshot())
	l := openLedger(t)
	fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, l) })
	edit := mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(grant.Need{ID: "r", Kind: yang.PoolKindAi, Count: 1}.Row(agentGUID))}}
	for _, silent := range []string{"", "a:1"} {
		if silent != "" {
			m.env.Targets.Publish(silent, m.env.Targets.Snapshot(silent).WithContact(mib.Contact{}))
		}
		if err := m.Edit(t.Context(), edit); err == nil || !strings.Contains(err.Error(), "has the same GUID as gpu0") {
			t.Fatalf("with %q silent: %v", silent, err)
		}
	}
	m.env.Targets.Publish("a:1", new(mib.Snapshot))
	if err := m.Edit(t.Context(), edit); err != nil {
		t.Error(err)
	}
}

func TestNewSettingsServeTheQueue(t *testing.T) {
	m, l := newManager(ignore, "a:1"), openLedger(t)
	open := *m.cfg.Load()
	shut := open
	shut.Quotas = []allocation.Quota{{Host: allocation.EveryHost, Kind: yang.PoolKindAi}}
	m.Configure(shut)
	fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, l) })
	holder := func() string {
		return mib.Get(m.env.Served.Snapshot(mib.Self), &yang.PoolEntity{Guid: new(entityGUID)}).GetRequest()
	}
	if err := m.Edit(t.Context(), request("r")); err != nil || holder() != "" {
		t.Fatalf("under a quota of 0, the holder is %q: %v", holder(), err)
	}
	m.Configure(open)
	testenv.Eventually(t, func() error {
		if holder() != "r" {
			return errors.New("the request still waits")
		}
		return nil
	})
}

func TestOnlyADeletionByIDReleasesData(t *testing.T) {
	m, l := newManager(ignore, "a:1"), openLedger(t)
	fixture.Run(t, func(ctx context.Context) error { return m.Run(ctx, l) })
	disk := grant.Need{ID: "disk", Kind: yang.PoolKindStorage, Count: 1, Queue: true}.Row("gpu01")
	all := mib.Op{Verb: mib.Remove, Table: requests}

	for i, step := range []struct {
		ops  []mib.Op
		want error
	}{
		{ops: append(request("gpu").Ops, mib.Overwrite.Op(disk))},
		{ops: []mib.Op{all}, want: mib.ErrConflict},
		{ops: []mib.Op{all, mib.Overwrite.Op(disk)}},
		{ops: []mib.Op{mib.Remove.Op(disk)}},
	} {
		if err := m.Edit(t.Context(), mib.Edit{Ops: step.ops}); !errors.Is(err, step.want) {
			t.Fatalf("step %d: got %v, want %v", i, err, step.want)
		}
	}
	if n := m.env.Served.Snapshot(mib.Self).Len(requests); n != 0 {
		t.Errorf("%d requests are left", n)
	}
}
