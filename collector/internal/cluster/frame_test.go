package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var freshTarget = header{Kind: targetFrame, Address: target, Origin: yang.TargetOriginAdded, Contact: mib.Contact{Fresh: true, Since: time.Unix(9, 0)}}

func newReader() *frameReader { return &frameReader{targets: map[string]*gnmiwire.Decoder{}} }

// relay sends a change through frames, and returns the tree and their number.
func relay(r *frameReader, delta mib.Delta) (tree *mib.Snapshot, frames int, err error) {
	err = writeFrames(func(frame []byte) (err error) {
		frames++
		_, tree, err = r.read(frame)
		return err
	}, freshTarget, delta, nil)
	return tree, frames, err
}

func TestFramesCarryAnyChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var delta mib.Delta
		for r, step := newReader(), 0; step < 3; step++ {
			delta = mib.Delta{Before: delta.After, After: fixture.Change(t, delta.After)}
			tree, _, err := relay(r, delta)
			if err == nil {
				err = fixture.Same(delta.After, tree)
			}
			if err != nil || !tree.Contact().Fresh {
				t.Fatalf("%v, %v", err, tree.Contact())
			}
		}
	})
}

func TestALargeTreeTakesSeveralFrames(t *testing.T) {
	txn := new(mib.Snapshot).Begin()
	for i := range 1000 {
		txn.Put(&yang.TopologyTarget{Address: new(fmt.Sprint(i)), Reason: new(strings.Repeat("x", 1000))})
	}
	tree, frames, err := relay(newReader(), mib.Delta{After: txn.Snapshot()})
	if err != nil || frames < 4 || fixture.Same(txn.Snapshot(), tree) != nil {
		t.Errorf("%d frames, %v", frames, err)
	}
}

func FuzzFrame(f *testing.F) {
	rows := fixture.Snapshot(&yang.ComputeLocal{Name: new("gpu01")}, &yang.PoolLocal{Epoch: new(uint64(3))})
	for _, h := range []header{freshTarget, {Kind: poolFrame, Term: 2}, {Kind: goneFrame, Address: target}, {Kind: beatFrame}} {
		_ = writeFrames(func(frame []byte) error { f.Add(frame); return nil }, h, mib.Delta{After: rows}, nil)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if h, tree, err := newReader().read(frame); err == nil && h.Kind == targetFrame && (tree == nil || h.Address == mib.Self) {
			t.Errorf("took %+v", h)
		}
	})
}
