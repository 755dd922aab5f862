// Package history keeps a stored, bounded log of the changes to nodes, links and
// grants, and publishes it as /topology/change.
package history

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	defaultMaxEntries = 10_000
	mostEntries       = 1_000_000

	// A restart is no news. Recording begins once every target has been tried, or
	// after settleLimit; what has not come back by absenceGrace later has gone,
	// unless the survey still waits for a target that may know it.
	settleLimit  = 30 * time.Second
	absenceGrace = time.Minute

	// Entries reach the disk together, this long after the first.
	storeDelay = 200 * time.Millisecond
	retryDelay = 10 * time.Second
)

// A phase is how far a recorder has come since its start.
type phase int

const (
	settling       phase = iota // Some target has not been tried. Nothing is recorded.
	awaitingAbsent              // What was there before the restart may still come back.
	recording
)

// A Recorder keeps the history of a store's own tree.
type Recorder struct {
	path  string
	store *mib.Store
	log   *slog.Logger
	limit int

	loop       *derive.Loop
	watcher    *mib.Watcher // Of the targets while settling, and then of the subjects.
	phase      phase
	phaseEnds  time.Time
	connecting int

	entries []entry
	seen    *mib.Snapshot        // As far as it is recorded.
	awaited map[identity]subject // Known before the restart, and not seen since.

	unstored int  // The last so many entries.
	appended int  // Entries since the journal was last rewritten.
	sound    bool // Whether the journal can be appended to.
	failing  bool
	saveAt   time.Time
}

// Validate checks the settings.
func Validate(cfg rackvane.History) error {
	if cfg.MaxEntries < 0 || cfg.MaxEntries > mostEntries {
		return fmt.Errorf("history.max-entries: give a number from 1 to %d", mostEntries)
	}
	return nil
}

// Open reads the stored history and publishes it.
func Open(cfg rackvane.History, path string, store *mib.Store, log *slog.Logger) (*Recorder, error) {
	if err := Validate(cfg); err != nil {
		return nil, err
	}

	r := &Recorder{
		path:    path,
		store:   store,
		log:     log,
		limit:   cmp.Or(cfg.MaxEntries, defaultMaxEntries),
		awaited: map[identity]subject{},
	}

	var stored []entry
	torn, err := readJournal(path, func(e entry) {
		r.awaited[e.identity] = e.subject
		if e.State == "" {
			delete(r.awaited, e.identity)
		}
		if e.Sequence != 0 {
			stored = append(stored, e)
		}
	})
	if err != nil {
		return nil, err
	}
	if torn {
		log.Warn("the end of the history was torn, as by a power cut; its whole entries are kept", "file", path, "entries", len(stored))
	}

	r.publish(stored)
	return r, nil
}

// Run records until ctx ends. A disk that fails delays the storing, and stops nothing.
func (r *Recorder) Run(ctx context.Context) error {
	defer r.save()

	r.loop = derive.New(r.step)
	r.watcher = r.loop.Watch(r.store, mib.Self, yang.TableFor[*yang.TopologyTarget]())
	r.phase, r.phaseEnds = settling, time.Now().Add(settleLimit)
	r.loop.Wake()
	return r.loop.Run(ctx)
}

func (r *Recorder) step(now time.Time) (due time.Time) {
	if r.phase == settling {
		if !r.allTried() && now.Before(r.phaseEnds) {
			return r.phaseEnds
		}

		r.watcher.Close()
		r.watcher = r.loop.Watch(r.store, mib.Self, tables...)
		r.watcher.Overlook(compute.Load()...)
		r.phase, r.phaseEnds = awaitingAbsent, now.Add(absenceGrace)
	}

	for _, d := range r.watcher.Take() {
		r.record(d)
	}
	if r.phase == awaitingAbsent && !now.Before(r.phaseEnds) {
		r.endGrace(now)
	}

	r.saveIfDue(now)
	return derive.Earliest(r.phaseEnds, r.saveAt)
}

// allTried reports whether the targets are known, and none is still connecting.
func (r *Recorder) allTried() bool {
	deltas := r.watcher.Take()
	for _, d := range deltas {
		for before, after := range mib.Changes[*yang.TopologyTarget](d) {
			if before.GetState() == yang.TargetStateConnecting {
				r.connecting--
			}
			if after.GetState() == yang.TargetStateConnecting {
				r.connecting++
			}
		}
	}
	return len(deltas) > 0 && r.connecting == 0
}

// endGrace takes what has not come back for gone, unless the survey still waits.
func (r *Recorder) endGrace(now time.Time) {
	if survey := mib.Get(r.store.Snapshot(mib.Self), &yang.TopologySurvey{}); survey != nil && !survey.GetComplete() {
		r.phaseEnds = now.Add(absenceGrace)
		return
	}

	r.recordAbsences()
	r.phase, r.phaseEnds = recording, derive.Never
}

func (r *Recorder) saveIfDue(now time.Time) {
	if !r.saveAt.IsZero() && !now.Before(r.saveAt) {
		r.saveAt = derive.Never
		r.save()
	}

	switch {
	case !r.saveAt.IsZero():
	case r.failing:
		r.saveAt = now.Add(retryDelay)
	case r.unstored > 0:
		r.saveAt = now.Add(storeDelay)
	}
}

func (r *Recorder) record(d mib.Delta) {
	var news []entry
	count := 0
	for now, was := range transitions(d) {
		if known, awaited := r.awaited[now.identity]; awaited {
			was = known.State
			delete(r.awaited, now.identity)
		}
		if was == now.State {
			continue
		}

		// A first sync may bring many times more than the log keeps.
		if len(news) == 2*r.limit {
			news = slices.Delete(news, 0, r.limit)
		}
		if len(news) == cap(news) {
			news = slices.Grow(news, len(news)) // Left to append, a long list is copied five times over.
		}
		news = append(news, entry{Was: was, subject: now})
		count++
	}
	r.seen = d.After
	r.add(news, count-len(news))
}

func (r *Recorder) recordAbsences() {
	var news []entry
	for _, known := range r.awaited {
		gone := entry{Was: known.State, subject: known}
		gone.State = ""
		news = append(news, gone)
	}
	slices.SortFunc(news, func(a, b entry) int { return cmp.Compare(a.Label, b.Label) })
	r.awaited = nil
	r.add(news, 0)
}

// add numbers entries, which follow some that there was no room for.
func (r *Recorder) add(news []entry, skipped int) {
	last := uint32(skipped)
	if len(r.entries) > 0 {
		last += r.entries[len(r.entries)-1].Sequence
	}
	for i := range news {
		news[i].Sequence, news[i].Time = last+uint32(i)+1, uint32(time.Now().Unix())
	}
	r.unstored += skipped + len(news)
	r.publish(news)
}

// publish adds entries to the log, and drops the oldest beyond the limit.
func (r *Recorder) publish(news []entry) {
	if len(news) == 0 {
		return
	}

	news = news[max(0, len(news)-r.limit):]
	dropped := r.entries[:max(0, len(r.entries)+len(news)-r.limit)]
	r.store.Update(func(txn *mib.Txn) {
		for _, e := range dropped {
			txn.Delete(&yang.TopologyChange{Sequence: new(e.Sequence)})
		}
		for _, e := range news {
			txn.Put(e.row())
		}
	})
	r.entries = append(r.entries[len(dropped):], news...)
}

// save appends what is new, or rewrites the journal once it is twice its need.
func (r *Recorder) save() {
	if r.unstored == 0 {
		return
	}

	need := r.limit
	for _, table := range tables {
		need += r.seen.Len(table)
	}

	var err error
	r.appended += r.unstored
	if r.sound && r.unstored <= len(r.entries) && r.appended <= need {
		err = appendJournal(r.path, slices.Values(r.entries[len(r.entries)-r.unstored:]))
	} else {
		r.appended, err = 0, rewriteJournal(r.path, r.everything)
	}
	if err != nil && !r.failing {
		r.log.Error("the history is kept in memory until it can be stored; check the disk's space", "error", err)
	}

	r.sound, r.failing = err == nil, err != nil
	if err == nil {
		r.unstored = 0
	}
}

// everything yields the log, and then the present state of every subject.
func (r *Recorder) everything(yield func(entry) bool) {
	for _, e := range r.entries {
		if !yield(e) {
			return
		}
	}

	for _, known := range r.awaited {
		if !yield(entry{subject: known}) {
			return
		}
	}

	for present := range transitions(mib.Delta{After: r.seen}) {
		if !yield(entry{subject: present}) {
			return
		}
	}
}
