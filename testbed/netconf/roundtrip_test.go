package netconf_test

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func TestRandomRowsArriveEqual(t *testing.T) {
	r := newRig(t)
	client := newClient(t, r.target("nms"))
	rapid.Check(t, func(rt *rapid.T) {
		want := fixture.Change(rt, fixture.Change(rt, nil))
		r.store.Publish(mib.Self, want)
		got, err := client.Fetch(t.Context(), southbound.Query{})
		if err = errors.Join(err, fixture.Same(want, got)); err != nil {
			rt.Fatal(err)
		}
	})
}

// effect applies ops without the model's constraints, which random rows may break.
func effect(base *mib.Snapshot, ops []mib.Op) *mib.Snapshot {
	txn := base.Begin()
	for _, op := range ops {
		if op.Row == nil {
			txn.Clear(op.Table)
			continue
		}
		row := txn.Row(op.Table, mib.KeyOf(op.Row))
		switch {
		case op.Verb == mib.Remove && (op.Column == nil || row == nil):
			txn.Delete(op.Row)
			continue
		case op.Verb == mib.Overwrite || row == nil:
			row = op.Table.New()
		}
		row = op.Table.Clone(row)
		for _, column := range op.Table.Columns {
			if v, ok := column.Get(op.Row); column == op.Column {
				column.Clear(row)
			} else if ok && op.Verb != mib.Remove {
				column.Set(row, v)
			}
		}
		txn.Put(row)
	}
	return txn.Snapshot()
}

func randomOp(t *rapid.T, row yang.Row) mib.Op {
	table := yang.TableOf(row)
	leaf := rapid.SampledFrom(table.Columns[len(table.Keys):]).Draw(t, "leaf")
	other := table.Clone(row)
	if leaf.Kind == yang.String { // Secrets travel too.
		leaf.Set(other, yang.Value{Text: "<"})
	}
	return rapid.SampledFrom([]mib.Op{
		mib.Merge.Op(other), mib.Overwrite.Op(other), mib.Remove.Op(row),
		{Verb: mib.Remove, Table: table, Row: row, Column: leaf}, {Verb: mib.Remove, Table: table},
	}).Draw(t, "op")
}

func TestRandomEditsArriveWithTheirEpoch(t *testing.T) {
	r := newRig(t)
	client := newClient(t, r.target("admin"))
	var received atomic.Pointer[mib.Edit]
	r.onEdit(func(_ context.Context, edit mib.Edit) error {
		received.Store(&edit)
		return nil
	})
	tables := slices.DeleteFunc(slices.Collect(yang.Tables()), func(table *yang.Table) bool {
		return !table.Config || len(table.Columns) == len(table.Keys)
	})
	rapid.Check(t, func(rt *rapid.T) {
		var rows []yang.Row
		for range 3 {
			rows = append(rows, fixture.Row(rt, tables[rapid.IntRange(0, len(tables)-1).Draw(rt, "table")]))
		}
		sent := mib.Edit{Epoch: rapid.Uint64().Draw(rt, "epoch")}
		for range rapid.IntRange(1, 6).Draw(rt, "ops") {
			sent.Ops = append(sent.Ops, randomOp(rt, rows[rapid.IntRange(0, 2).Draw(rt, "row")]))
		}
		if err := client.Edit(t.Context(), sent); err != nil {
			rt.Fatal(err)
		}
		got, base := received.Swap(nil), fixture.Snapshot(rows[1:]...)
		if err := fixture.Same(effect(base, sent.Ops), effect(base, got.Ops)); err != nil || got.Epoch != sent.Epoch || got.User != "admin" {
			rt.Fatalf("epoch %d from %q; %v", got.Epoch, got.User, err)
		}
	})
}

var (
	someEdit = mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: new(true)})}}
	reasons  = []error{mib.ErrInvalid, mib.ErrDenied, mib.ErrConflict, mib.ErrFenced, mib.ErrExhausted, mib.ErrUnavailable}
)

// expectReason requires that err matches that reason and no other; none, if it is nil.
func expectReason(t *testing.T, err, reason error, words string) {
	t.Helper()
	wrong := slices.ContainsFunc(reasons, func(r error) bool { return errors.Is(err, r) != errors.Is(reason, r) })
	if err == nil || wrong || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want the reason %v and the words %q", err, reason, words)
	}
}

func TestRefusalsKeepTheirReason(t *testing.T) {
	r := newRig(t)
	client := newClient(t, r.target("admin"))
	for _, reason := range reasons {
		r.onEdit(func(context.Context, mib.Edit) error { return mib.Refuse(reason, "not <now>") })
		expectReason(t, client.Edit(t.Context(), someEdit), reason, "not <now>")
	}
	r.onEdit(func(context.Context, mib.Edit) error { return errors.New("the disk is full") })
	expectReason(t, client.Edit(t.Context(), someEdit), nil, "the disk is full")

	expectReason(t, newClient(t, r.target("nms")).Edit(t.Context(), someEdit), mib.ErrDenied, "is a reader")
	expectReason(t, newClient(t, r.target("nobody")).Edit(t.Context(), someEdit), mib.ErrDenied, "check username")
	garbled := mib.Merge.Op(&yang.TopologyAddedTarget{Address: new("a\x01")})
	expectReason(t, client.Edit(t.Context(), mib.Edit{Ops: []mib.Op{garbled}}), mib.ErrInvalid, "control characters")
	r.stop()
	expectReason(t, newClient(t, r.target("admin")).Edit(t.Context(), someEdit), mib.ErrUnavailable, "refused")
}

func node(id string) *yang.TopologyNode { return &yang.TopologyNode{Id: &id} }

func TestFollowRefreshes(t *testing.T) {
	r := newRig(t)
	client := newClient(t, r.target("admin"))
	r.store.Publish(mib.Self, fixture.Snapshot(node("a")))
	prompted := follow(t, client)
	polling := follow(t, newClientWith(t, southbound.Config{PollInterval: 20 * time.Millisecond}, r.target("nms")))
	prompted.await(t, r.store.Snapshot(mib.Self))

	r.store.Publish(mib.Self, fixture.Snapshot(node("b"))) // Raises notifications.
	prompted.await(t, r.store.Snapshot(mib.Self))

	r.onEdit(func(context.Context, mib.Edit) error { return nil })
	must(t, client.Edit(t.Context(), someEdit))
	r.store.Update(func(txn *mib.Txn) { txn.Put(someEdit.Ops[0].Row) }) // A late outcome, which raises none.
	prompted.await(t, r.store.Snapshot(mib.Self))
	polling.await(t, r.store.Snapshot(mib.Self))

	r.stop()
	if err := <-prompted.ended; err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("Follow ended with %v", err)
	}
}

func TestSlowEditHoldsUpNothingAndCanBeCancelled(t *testing.T) {
	r := newRig(t)
	client := newClient(t, r.target("admin"))
	begun, abandoned := make(chan struct{}), make(chan struct{})
	r.onEdit(func(ctx context.Context, edit mib.Edit) error {
		if edit.Epoch == 1 {
			close(begun)
			<-ctx.Done()
			close(abandoned)
		}
		return nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() { result <- client.Edit(ctx, mib.Edit{Ops: someEdit.Ops, Epoch: 1}) }()
	<-begun
	must(t, client.Edit(t.Context(), someEdit))
	_, err := client.Fetch(t.Context(), southbound.Query{})
	must(t, err)
	cancel()
	expectReason(t, <-result, nil, "canceled")
	<-abandoned
}

func TestQueryNarrowsToTables(t *testing.T) {
	r := newRig(t)
	r.store.Publish(mib.Self, fixture.Snapshot(node("a"), &yang.TopologyTotals{Nodes: new(uint32(1))}, someEdit.Ops[0].Row))
	got, err := newClient(t, r.target("nms")).Fetch(t.Context(), southbound.Query{Tables: []*yang.Table{yang.TableOf(node(""))}})
	must(t, errors.Join(err, fixture.Same(fixture.Snapshot(node("a")), got)))
}

func TestHostKeysAreChecked(t *testing.T) {
	r := newRig(t)
	remembering := southbound.Config{StateDir: t.TempDir()}
	fetch := func(hostKey string) error {
		target := r.target("admin")
		target.Password, target.KeyFile, target.HostKey = "", r.userKey, hostKey
		_, err := newClientWith(t, remembering, target).Fetch(t.Context(), southbound.Query{})
		return err
	}
	must(t, fetch("accept-new"))
	r.stop()
	r.start(t)
	must(t, fetch("accept-new"))

	file, key := newKey(t)
	expectReason(t, fetch(ssh.FingerprintSHA256(key)), nil, "not the one in host-key")
	r.stop()
	r.cfg.NETCONF.HostKeyFile = file
	r.start(t)
	must(t, fetch(ssh.FingerprintSHA256(key)))
	err := fetch("accept-new")
	expectReason(t, err, nil, "has changed")
	_, record, _ := strings.Cut(err.Error(), "delete ")
	must(t, os.Remove(record))
	must(t, fetch("accept-new"))
}

func TestSilentTargetCanBeLeft(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", anyPort)
	must(t, err)
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := newClient(t, netconfTarget(listener.Addr().String(), "nms")).Fetch(ctx, southbound.Query{}); err == nil {
		t.Error("a target that says nothing was read")
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for words, change := range map[string]func(*rackvane.Target){
		"username": func(target *rackvane.Target) { target.Password = "" },
		"host-key": func(target *rackvane.Target) { target.HostKey = "" },
		"key-file": func(target *rackvane.Target) {
			target.HostKey, target.KeyFile = strings.Repeat("A", 43), "rig_test.go"
		},
		"state-dir": func(*rackvane.Target) {},
	} {
		target := netconfTarget("127.0.0.1:830", "nms")
		change(&target)
		_, err := southbound.NewClient(southbound.Config{}, target)
		expectReason(t, err, nil, words)
	}
	for words, settings := range map[string]rackvane.NETCONF{
		"netconf.listen":        {Listen: "830"},
		"netconf.schema-dir":    {Listen: anyPort, SchemaDir: t.TempDir()},
		"netconf.host-key-file": {Listen: anyPort, HostKeyFile: "absent"},
		"netconf.idle-timeout":  {Listen: anyPort, IdleTimeout: -1},
	} {
		_, err := northbound.New(rackvane.Common{StateDir: t.TempDir(), NETCONF: settings}, northbound.Source{})
		expectReason(t, err, nil, words)
	}
}
