package swap

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	share = yang.QpModeShare
	swap  = yang.QpModeSwap
)

// A domain is a manager with one agent, "a:1", which obeys or refuses.
type domain struct {
	*Manager
	refusal error
	edits   int
}

func newDomain(t *testing.T) *domain {
	d := &domain{Manager: &Manager{Store: new(mib.Store), Targets: new(mib.Store), Log: slog.New(slog.DiscardHandler)}}
	d.Edit = func(_ context.Context, address string, edit mib.Edit) error {
		d.edits++
		if d.refusal != nil {
			return d.refusal
		}
		edited, err := edit.Apply(d.Targets.Snapshot(address))
		txn := edited.Begin()
		nic := *mib.Get(edited, nicRow(0))
		nic.Mode = mib.Get(edited, &yang.QpCacheSelection{Nic: nic.Name}).GetMode()
		txn.Put(&nic)
		d.Targets.Publish(address, txn.Snapshot())
		return err
	}
	fixture.Run(t, d.Run)
	return d
}

func nicRow(activity uint32) *yang.QpCacheNic {
	return &yang.QpCacheNic{
		Node: new("02:00:00:00:00:01"), Name: new("mlx5_0"), NodeName: new("gpu01"),
		Activity: &activity, Threshold: new(uint32(1000)), Hysteresis: new(uint32(20)), Mode: share,
	}
}

func (d *domain) publish(address string, fresh bool, base *mib.Snapshot, rows ...yang.Row) {
	txn := base.Begin()
	for _, row := range rows {
		txn.Put(row)
	}
	d.Targets.Publish(address, txn.Snapshot().WithContact(mib.Contact{Fresh: fresh}))
	synctest.Wait()
}

func (d *domain) report(activity uint32) {
	base, nic := d.Targets.Snapshot("a:1"), nicRow(activity)
	if old := mib.Get(base, nic); old != nil {
		nic.Mode = old.Mode
	}
	d.publish("a:1", true, base, nic)
}

func (d *domain) configure(row yang.Row) {
	d.Store.Update(func(txn *mib.Txn) { txn.Put(row) })
	synctest.Wait()
}

func (d *domain) shown() *yang.QpCacheNic { return mib.Get(d.Store.Snapshot(mib.Self), nicRow(0)) }

func TestModeFollowsActivityWithHysteresis(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDomain(t)
		for _, step := range []struct {
			activity uint32
			want     yang.QpMode
		}{{1000, share}, {1001, swap}, {900, swap}, {1100, swap}, {801, swap}, {800, share}, {999, share}} {
			d.report(step.activity)
			if d.shown().Mode != step.want {
				t.Errorf("at %d the mode is %v", step.activity, d.shown().Mode)
			}
		}
		time.Sleep(time.Hour)
		if d.edits != 3 {
			t.Errorf("%d pushes, want one at first and one for each change", d.edits)
		}

		starting := nicRow(0)
		starting.Activity, starting.Mode = nil, swap
		d.publish("a:1", true, nil, starting)
		if d.shown().Mode != swap || d.edits != 4 {
			t.Errorf("an agent that lost its state, and has no figure yet, is in %v after %d pushes", d.shown().Mode, d.edits)
		}
	})
}

func TestOverridesOutrankDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDomain(t)
		d.report(500)
		for _, step := range []struct {
			row  yang.Row
			want yang.QpMode
		}{
			{&yang.QpCachePolicy{Threshold: new(uint32(100)), Protected: new("a")}, swap},
			{&yang.QpCacheOverride{Node: new("gpu02"), Mode: yang.QpChoiceShare}, swap},
			{&yang.QpCacheOverride{Node: new("gpu01"), Threshold: new(uint32(5000)), Protected: new("b")}, share},
			{&yang.QpCacheOverride{Node: new("02:00:00:00:00:01"), Mode: yang.QpChoiceSwap}, swap},
		} {
			d.configure(step.row)
			if d.shown().Mode != step.want {
				t.Errorf("after %+v the mode is %v", step.row, d.shown().Mode)
			}
		}
		if got := mib.Get(d.Targets.Snapshot("a:1"), &yang.QpCachePolicy{}); got.GetThreshold() != 5000 || got.GetProtected() != "a,b" {
			t.Errorf("the agent has threshold %d and protects %q", got.GetThreshold(), got.GetProtected())
		}
	})
}

func TestRefusalIsShownAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDomain(t)
		d.refusal = mib.ErrDenied
		for range 120 {
			d.report(2000)
			time.Sleep(time.Second)
		}
		synctest.Wait()
		if !strings.Contains(d.shown().GetProblem(), "permission denied") || d.edits > 8 {
			t.Errorf("problem %q after %d pushes", d.shown().GetProblem(), d.edits)
		}
		d.refusal = nil
		d.report(2001)
		time.Sleep(2 * maxPause)
		if got := d.shown(); got.Mode != swap || got.Problem != nil {
			t.Errorf("mode %v, problem %q", got.Mode, got.GetProblem())
		}
	})
}

func TestRowsFollowTheirTargets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDomain(t)
		services := func() int { return d.Store.Snapshot(mib.Self).Len(yang.TableFor[*yang.QpCacheService]()) }
		own := &yang.QpCacheService{Node: nicRow(0).Node, Nic: new("mlx5_0"), Name: new("train")}
		foreign := &yang.QpCacheService{Node: new("02:00:00:00:00:02"), Nic: new("mlx5_0"), Name: new("train")}
		d.publish("a:1", false, nil, nicRow(2000), own, foreign)
		if !d.shown().GetStale() || d.edits != 0 || services() != 1 {
			t.Errorf("a silent target: stale %t, %d pushes, %d services", d.shown().GetStale(), d.edits, services())
		}
		d.publish("b:1", true, nil, nicRow(3000))
		if d.shown().GetStale() || d.shown().GetActivity() != 3000 || services() != 0 {
			t.Errorf("a second way to the node: %+v, %d services", d.shown(), services())
		}
		d.Targets.Publish("b:1", nil)
		synctest.Wait()
		if d.shown().GetActivity() != 2000 || services() != 1 {
			t.Errorf("back to the first: %+v, %d services", d.shown(), services())
		}
		d.Targets.Publish("a:1", nil)
		synctest.Wait()
		if d.shown() != nil || services() != 0 {
			t.Errorf("no target: %+v, %d services", d.shown(), services())
		}
	})
}

func TestCheckSeesLayersTogether(t *testing.T) {
	m := &Manager{Settings: &yang.QpCachePolicy{Protected: new(strings.Repeat("a", 600))}}
	txn := new(mib.Snapshot).Begin()
	txn.Put(&yang.QpCacheOverride{Node: new("gpu01"), Protected: new(strings.Repeat("b", 600))})
	if err := m.Check(txn.Snapshot()); err == nil || !strings.Contains(err.Error(), "override[node=gpu01]/protected") {
		t.Errorf("got %v", err)
	}
}

func TestNewSettingsReachTheAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDomain(t)
		d.report(500)
		if err := d.Configure(&yang.QpCachePolicy{Threshold: new(uint32(100))}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if d.shown().Mode != swap {
			t.Errorf("at 500 under a threshold of 100, the mode is %v", d.shown().Mode)
		}
	})
}
