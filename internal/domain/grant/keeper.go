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

// NewKeeper resumes from what the disk holds. That may be an old copy, whose
// grants have since gone to others, so nothing is attached, exported or wiped
// until the manager repeats its order. Only a host's release goes on by itself.
func NewKeeper(disk Disk, epoch uint64, records []Record) *Keeper {
	if epoch >= counterLimit {
		epoch = 0
	}

	k := &Keeper{disk: disk, epoch: epoch, slots: make(map[Key]slot, len(records))}
	for _, r := range records {
		k.slots[r.Key] = slot{Record: r, unconfirmed: r.Side == Device || !r.Release}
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
	switch {
	case epoch == 0 || epoch < k.epoch:
		return mib.Refuse(mib.ErrFenced, "only the pool's manager writes here, with an election ID of at least %d", max(k.epoch, 1))
	case epoch >= counterLimit:
		return mib.Refuse(mib.ErrInvalid, "the election ID %d would leave none for later managers; give one below 2^63", epoch)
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

	for i, r := range records {
		s := k.slots[r.Key]
		if r != s.Record {
			if err := k.disk.SaveRecord(r); err != nil {
				return err
			}
			s = slot{Record: r, busy: s.busy}
		}

		if orders[i].Generation == r.Generation { // A late release confirms nothing.
			s.unconfirmed = false
		}
		k.slots[r.Key] = s
	}
	return nil
}

// next returns the record as an order leaves it.
func (k *Keeper) next(o Order) (Record, error) {
	if o.Generation == 0 || o.Generation >= counterLimit || (!o.Release && o.Token == "") {
		return Record{}, mib.Refuse(mib.ErrInvalid, "the order for entity %s needs a token, and a generation above 0 and below 2^63", o.Entity)
	}
	if o.Release {
		o.Token = ""
	}

	s, known := k.slots[o.Key]
	late := o.Generation < s.Generation || (o.Generation == s.Generation && s.Cleared)
	switch {
	case late && o.Release:
		return s.Record, nil
	case late || (o.Generation == s.Generation && s.Release && !o.Release):
		return Record{}, mib.Refuse(mib.ErrConflict, "generation %d of entity %s has ended", o.Generation, o.Entity)
	case !known || s.Cleared || o.supersedes(s.Order):
		// A release has work to do only if the grant came here, and was forgotten.
		forgotten := o.Identity != "" || o.Handle != "" || o.Former != Ref{}
		return Record{Order: o, Cleared: o.Release && !forgotten}, nil
	case o.Generation > s.Generation || o.Host != s.Host:
		return Record{}, mib.Refuse(mib.ErrConflict, "entity %s is held by generation %d of host %s", o.Entity, s.Generation, s.Host)
	}

	// The order is for the stored grant, which stays on the hardware that it was made on.
	if s.Place.Identity != "" {
		o.Place = s.Place
	}
	if !o.Release {
		return Record{Order: o}, nil // A repeat, or a manager that adopts the grant with a new token.
	}

	s.Release, s.Token = true, ""
	if o.Identity != "" || o.Former != (Ref{}) {
		s.Identity, s.Former = o.Identity, o.Former
	}
	return s.Record, nil
}

// supersedes reports whether o shows that a stored order is out of date. A later
// generation that a host has had proves that the stored one had ended.
func (o Order) supersedes(stored Order) bool {
	switch {
	case o.Generation <= stored.Generation:
		return false
	case o.Former != Ref{}:
		return o.Former.covers(stored)
	}
	return o.Identity != ""
}

// covers reports whether revoking r leaves nothing for a stored order to do.
func (r Ref) covers(stored Order) bool {
	subject := stored.Subject()
	return subject.Entity == r.Entity && subject.Generation <= r.Generation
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
	if s.Order != o { // A later order has come, and starts afresh.
		k.slots[o.Key] = s
		return failure
	}

	if failure == nil && o.Release {
		failure = k.clear(o)
	}
	if failure != nil {
		s.err, s.recheck = failure.Error(), true
	} else {
		s.Cleared, s.applied, s.result, s.err = o.Release, !o.Release, result, ""
	}
	k.slots[o.Key] = s
	return failure
}

// clear stores that a release is done, and with it the former grant that it has wiped.
func (k *Keeper) clear(o Order) error {
	key := Key{Side: Device, Entity: o.Former.Entity}
	if former, known := k.slots[key]; known && key != o.Key && o.Identity != "" && o.Former.covers(former.Order) {
		former.Release, former.Cleared, former.Token = true, true, ""
		if err := k.disk.SaveRecord(former.Record); err != nil {
			return err
		}
		k.slots[key] = former
	}
	return k.disk.SaveRecord(Record{Order: o, Cleared: true})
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
	case s.Release && s.unconfirmed:
		status.Phase = Suspended
	case s.Release:
		status.Phase = Clearing
	case s.unconfirmed:
		status.Phase = Unconfirmed
	case s.applied:
		status.Phase = Held
	}
	return status
}
