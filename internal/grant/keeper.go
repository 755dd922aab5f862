package grant

import "github.com/rackvane/rackvane/mib"

// A Record is what an agent stores of one side of one entity. It is never
// deleted: a cleared one is what makes a late order fail.
type Record struct {
	Order
	Cleared bool `json:"cleared,omitempty"`
}

// A Disk keeps a Keeper's state. A call that returns nil has made it durable.
type Disk interface {
	SaveEpoch(epoch uint64) error
	SaveRecord(Record) error
}

// A Keeper is an agent's state machine, for both sides. It decides which orders
// to take and what the hardware must do; its caller does that, between Begin and
// Finish. It is for one goroutine at a time.
type Keeper struct {
	disk  Disk
	epoch uint64
	slots map[Key]slot
}

type slot struct {
	Record
	unconfirmed bool
	busy        bool
	applied     bool
	recheck     bool
	result      string
	err         string
}

// NewKeeper resumes from what the disk holds. A device applies its grants again
// at once; a host waits until the manager repeats each registration.
func NewKeeper(disk Disk, epoch uint64, records []Record) *Keeper {
	k := &Keeper{disk: disk, epoch: epoch, slots: make(map[Key]slot, len(records))}
	for _, r := range records {
		k.slots[r.Key] = slot{Record: r, unconfirmed: r.Side == Host && !r.Release}
	}
	return k
}

// Epoch returns the highest epoch seen.
func (k *Keeper) Epoch() uint64 { return k.epoch }

// Record returns what is stored for a key.
func (k *Keeper) Record(key Key) (Record, bool) {
	s, ok := k.slots[key]
	return s.Record, ok
}

// Accept stores orders, each for another key, or refuses them all.
func (k *Keeper) Accept(epoch uint64, orders ...Order) error {
	if epoch == 0 || epoch < k.epoch {
		return mib.Refuse(mib.ErrFenced, "only the pool's manager writes here, with an election ID of at least %d", max(k.epoch, 1))
	}
	records := make([]Record, len(orders))
	for i, o := range orders {
		var err error
		if records[i], err = k.next(o); err != nil {
			return err
		}
	}
	if epoch > k.epoch {
		if err := k.disk.SaveEpoch(epoch); err != nil {
			return err
		}
		k.epoch = epoch
	}
	for _, r := range records {
		s := k.slots[r.Key]
		if r != s.Record {
			if err := k.disk.SaveRecord(r); err != nil {
				return err
			}
			s = slot{Record: r, busy: s.busy}
		}
		s.unconfirmed = false
		k.slots[r.Key] = s
	}
	return nil
}

// next returns the record as an order leaves it.
func (k *Keeper) next(o Order) (Record, error) {
	s, known := k.slots[o.Key]
	switch {
	case o.Generation == 0 || (!o.Release && o.Token == ""):
		return Record{}, mib.Refuse(mib.ErrInvalid, "the order for entity %s needs a generation above 0 and a token", o.Entity)
	case o.Generation < s.Generation || (o.Generation == s.Generation && s.Release):
		if o.Release {
			return s.Record, nil
		}
		return Record{}, mib.Refuse(mib.ErrConflict, "generation %d of entity %s has ended", o.Generation, o.Entity)
	case !known || s.Cleared:
		if o.Release {
			o.Token = ""
		}
		return Record{Order: o, Cleared: o.Release}, nil
	case o.Generation > s.Generation || o.Host != s.Host:
		return Record{}, mib.Refuse(mib.ErrConflict, "entity %s is held by generation %d of host %s", o.Entity, s.Generation, s.Host)
	case o.Release:
		s.Release, s.Token = true, ""
		return s.Record, nil
	}
	return Record{Order: o}, nil // A repeat, or a manager that adopts the grant with a new token.
}

// Begin returns the order that the hardware must carry out for a key, if there
// is one and no other is under way.
func (k *Keeper) Begin(key Key) (Order, bool) {
	s, known := k.slots[key]
	if !known || s.busy || s.Cleared || (s.applied && !s.recheck) || s.unconfirmed {
		return Order{}, false
	}
	s.busy, s.recheck = true, false
	k.slots[key] = s
	return s.Order, true
}

// Recheck has Begin give each of a side's grants once more, and returns their keys.
func (k *Keeper) Recheck(side Side) (keys []Key) {
	for key, s := range k.slots {
		if key.Side == side && !s.Release {
			s.recheck = true
			k.slots[key], keys = s, append(keys, key)
		}
	}
	return keys
}

// Finish takes the outcome of what Begin gave: a device's handle or a host's
// local device, or else the failure. After a failure Begin gives it again.
func (k *Keeper) Finish(o Order, result string, failure error) error {
	s := k.slots[o.Key]
	s.busy = false
	if s.Order == o { // Otherwise a later order has come, and starts afresh.
		if failure == nil && o.Release {
			failure = k.disk.SaveRecord(Record{Order: o, Cleared: true})
		}
		if failure != nil {
			s.err, s.recheck = failure.Error(), true
		} else {
			s.Cleared, s.applied, s.result, s.err = o.Release, !o.Release, result, ""
		}
	}
	k.slots[o.Key] = s
	return failure
}

// Status returns what to tell the manager of a key.
func (k *Keeper) Status(key Key) Status {
	s, known := k.slots[key]
	if !known || s.Cleared {
		return Status{Generation: s.Generation}
	}
	status := Status{
		Phase: Applying, Generation: s.Generation, Host: s.Host, TokenDigest: s.Token.Digest(),
		EntityID: s.EntityID, Request: s.Request, Handle: s.result, Err: s.err,
	}
	if key.Side == Host {
		status.Handle, status.LocalDevice = s.Handle, s.result
	}
	switch {
	case s.Release:
		status.Phase = Clearing
	case s.unconfirmed:
		status.Phase = Unconfirmed
	case s.applied:
		status.Phase = Held
	}
	return status
}
