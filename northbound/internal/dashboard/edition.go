package dashboard

import (
	"context"
	"html/template"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
)

// An edition lasts restFactor times as long as it took to make, within bounds,
// so that following a large fabric takes a small share of one core.
const (
	restFactor   = 10
	minRest      = 500 * time.Millisecond
	maxRest      = 10 * time.Second
	maxKeptBytes = 32 << 20
)

// An edition is the store at one moment, with all that has been made from it.
type edition struct {
	store    *mib.Store
	snapshot *mib.Snapshot
	known    *fabric.Fabric            // With all its networks.
	scenes   map[string]*drawing.Scene // By network, as they are asked for.
	made     time.Time
	cost     time.Duration

	// The answers that several views show, each asked once.
	findings func() ([]api.Finding, error)
	pool     func() *api.PoolListAnswer

	maps      map[mapKey]template.HTML
	pages     map[query]rendered
	keptBytes int
}

// newEdition keeps the scenes and the maps of the last, which may be nil, unless the fabric has changed.
func newEdition(store *mib.Store, last *edition) *edition {
	e := &edition{store: store, snapshot: store.Snapshot(mib.Self), made: time.Now(), pages: map[query]rendered{}}
	e.findings = sync.OnceValues(func() ([]api.Finding, error) { return listed(ask(e, api.CheckHealth{})) })
	e.pool = sync.OnceValue(func() *api.PoolListAnswer {
		pool, _ := ask(e, api.PoolList{}) // Asked so, it gives what is not known as gaps.
		return pool
	})

	if last == nil || fabricChanged(mib.Delta{Before: last.snapshot, After: e.snapshot}) {
		e.known, e.scenes, e.maps = fabric.Known(e.snapshot), map[string]*drawing.Scene{}, map[mapKey]template.HTML{}
		return e
	}

	e.known, e.scenes, e.maps = last.known, last.scenes, last.maps
	for _, kept := range e.maps {
		e.keptBytes += len(kept)
	}
	return e
}

// ask answers a question as of an edition.
func ask[A any](e *edition, question api.Question[A]) (*A, error) {
	return answer.AskNow(context.Background(), answer.Stored{Store: e.store, Own: e.snapshot}, question)
}

func fabricChanged(delta mib.Delta) bool {
	for table := range delta.Tables() {
		if slices.Contains(drawing.Tables(), table) {
			return true
		}
	}
	return false
}

func (e *edition) hasRested(now time.Time) bool {
	return now.Sub(e.made) >= min(max(restFactor*e.cost, minRest), maxRest)
}

// makeRoom forgets what has been rendered, once that is too much to keep.
func (e *edition) makeRoom() {
	if e.keptBytes > maxKeptBytes {
		clear(e.maps)
		clear(e.pages)
		e.keptBytes = 0
	}
}
