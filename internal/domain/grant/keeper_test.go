package grant

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/mib"
)

type memoryDisk struct {
	epoch   uint64
	records map[Key]Record
	full    error
}

func (d *memoryDisk) SaveEpoch(epoch uint64) error {
	if d.full == nil {
		d.epoch = epoch
	}
	return d.full
}

func (d *memoryDisk) SaveRecord(r Record) error {
	if d.full == nil {
		d.records[r.Key] = r
	}
	return d.full
}

func (d *memoryDisk) restart() *Keeper {
	return NewKeeper(d, d.epoch, slices.Collect(maps.Values(d.records)))
}

var key = Key{Device, "e"}

func hold(generation uint64, host string) Order {
	return Order{Key: key, Generation: generation, Host: host, Token: "token"}
}

func release(generation uint64, host string) Order {
	return Order{Key: key, Generation: generation, Host: host, Release: true}
}

func TestWhichOrdersAreTaken(t *testing.T) {
	for name, tt := range map[string]struct {
		before []Order
		epoch  uint64
		order  Order
		want   error
	}{
		"an exact repeat": {before: []Order{hold(1, "a")}, epoch: 5, order: hold(1, "a"), want: nil},
		"a higher generation on a free entity": {
			before: []Order{hold(1, "a"), release(1, "a")}, epoch: 5, order: hold(2, "b"), want: nil,
		},
		"a late release": {before: []Order{hold(2, "b")}, epoch: 5, order: release(1, "a"), want: nil},
		"a higher generation on a held entity": {
			before: []Order{hold(1, "a")}, epoch: 5, order: hold(2, "b"), want: mib.ErrConflict,
		},
		"the same generation for another host": {
			before: []Order{hold(1, "a")}, epoch: 5, order: hold(1, "b"), want: mib.ErrConflict,
		},
		"the release of another host's grant": {
			before: []Order{hold(1, "a")}, epoch: 5, order: release(1, "b"), want: mib.ErrConflict,
		},
		"a grant that its release has overtaken": {
			before: []Order{release(3, "a")}, epoch: 5, order: hold(3, "a"), want: mib.ErrConflict,
		},
		"an earlier manager": {
			before: []Order{hold(1, "a")}, epoch: 4, order: release(1, "a"), want: mib.ErrFenced,
		},
		"a writer with no epoch":       {before: nil, epoch: 0, order: hold(1, "a"), want: mib.ErrFenced},
		"an epoch that leaves no room": {before: nil, epoch: math.MaxUint64, order: hold(1, "a"), want: mib.ErrInvalid},
		"a later generation that a host has had": {
			before: []Order{hold(1, "a")},
			epoch:  5,
			order:  Order{Key: key, Generation: 2, Host: "b", Token: "token", Identity: "disk"},
			want:   nil,
		},
		"the wipe of a former grant, on a held entity": {
			before: []Order{hold(1, "a")},
			epoch:  5,
			order:  Order{Key: key, Generation: 2, Release: true, Identity: "disk", Former: Ref{Entity: "old", Generation: 1}},
			want:   mib.ErrConflict,
		},
		"generation zero": {before: nil, epoch: 5, order: hold(0, "a"), want: mib.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			disk := &memoryDisk{records: map[Key]Record{}}
			for _, o := range tt.before {
				k := disk.restart()
				if err := k.Accept(5, o); err != nil {
					t.Fatal(err)
				}
				if begun, ok := k.Begin(key); ok {
					_ = k.Finish(begun, "", nil)
				}
			}
			was := disk.records[key]
			err := disk.restart().Accept(tt.epoch, tt.order)
			if !errors.Is(err, tt.want) {
				t.Fatalf("got %v, want %v", err, tt.want)
			}
			if (err != nil || tt.order.Release) && disk.records[key] != was {
				t.Errorf("the record became %+v", disk.records[key])
			}
		})
	}
}

func TestNothingIsDoneThatWasNotStored(t *testing.T) {
	disk := &memoryDisk{epoch: 1, records: map[Key]Record{}, full: errors.New("no space")}
	k := disk.restart()
	if err := k.Accept(1, hold(1, "a")); !errors.Is(err, disk.full) {
		t.Fatalf("got %v", err)
	}
	if _, ok := k.Begin(key); ok {
		t.Error("the hardware is told of a grant that a restart would forget")
	}
}

func TestARestartedAgentWaitsForTheManager(t *testing.T) {
	registration := hold(2, "a")
	registration.Side = Host
	for o, phase := range map[Order]Phase{registration: Unconfirmed, hold(2, "a"): Unconfirmed, release(2, "a"): Suspended} {
		k := (&memoryDisk{records: map[Key]Record{o.Key: {Order: o}}}).restart()
		k.Recheck(o.Side)
		if err := k.Accept(1, Order{Key: o.Key, Generation: 1, Release: true}); err != nil {
			t.Fatal(err)
		}
		if _, ok := k.Begin(o.Key); ok || k.Status(o.Key).Phase != phase {
			t.Fatalf("it carries out %+v unasked", o)
		}

		if err := k.Accept(1, o); err != nil {
			t.Fatal(err)
		}
		if begun, _ := k.Begin(o.Key); begun != o {
			t.Errorf("once confirmed it begins %+v", begun)
		}
	}
}

func TestAnEpochThatLeavesNoRoomIsForgotten(t *testing.T) {
	k := (&memoryDisk{epoch: math.MaxUint64, records: map[Key]Record{}}).restart()
	if err := k.Accept(NextEpoch(math.MaxUint64), hold(1, "a")); err != nil {
		t.Error(err)
	}
}

func TestTokensDoNotPrint(t *testing.T) {
	o := Order{Token: "hunter2"}
	if shown := fmt.Sprintf("%v %+v", o, Record{Order: o}); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}
