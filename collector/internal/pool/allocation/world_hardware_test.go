package allocation

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// simHardware is one entity. It admits a host with the right token, and keeps an
// open channel open until the host closes it or a revocation cuts it. The
// simulation's invariants are checked here.
type simHardware struct {
	name      string
	lender    *simAgent
	cutsOff   bool
	away      bool
	hasFailed bool // Whether a manager has ever been told of a fault.

	admitted channel
	token    grant.Token
	channels []channel
	written  channel // Whose data it holds.
}

// A channel is a grant in the hands of a host.
type channel struct {
	grant grant.Ref
	host  string
}

// A consent is what users have said of one grant, or been told.
type consent struct {
	active    bool // A manager has called it active.
	released  bool // An operator has released or evicted it, or it never worked.
	onFault   bool
	leaseEnds time.Time
}

func (w *world) hardwareNamed(name string) *simHardware { return w.hardware[name[0]-'0'] }

func (w *world) attach(h *simHardware, c channel, token grant.Token) error {
	if h.admitted != c || h.token != token {
		return errors.New("refused")
	}

	if i := slices.IndexFunc(h.channels, func(other channel) bool { return other.host != c.host }); i >= 0 {
		w.failf("two hosts hold %s: %s and %s", h.name, h.channels[i].host, c.host)
	}
	if h.written != (channel{}) && h.written.host != c.host {
		w.failf("data leaks: %v reads that of %v", c, h.written)
	}
	h.channels, h.written = append(without(h.channels, c), c), c
	return nil
}

func (w *world) revoke(h *simHardware, c channel, wipe bool) {
	if h.admitted == c {
		h.admitted, h.token = channel{}, ""
	}
	if h.cutsOff {
		h.channels = without(h.channels, c)
	}
	if !wipe {
		return
	}

	said := w.consents[h.written.grant]
	leaseEnded := !said.leaseEnds.IsZero() && !w.now.Before(said.leaseEnds)
	if w.kind == yang.PoolKindStorage && said.active && !said.released && !leaseEnded && (!said.onFault || !h.hasFailed) {
		w.failf("data is wiped on nobody's word: that of %v, by %v", h.written, c)
	}
	h.written = channel{}
}

// noteTerms gives a grant the terms that its request has when it is reserved, or
// is given later. Terms that a ledger had before it adopted the grant do not count.
func (w *world) noteTerms(l *simLedger, event Event) {
	gaveUp := strings.HasPrefix(event.Detail, "it keeps failing")
	if event.Action != "request" && event.Action != "reserve" && event.Action != "activate" && !gaveUp {
		return
	}

	d, _ := l.records["demand/"+event.Request].(Demand)
	for _, record := range l.records {
		g, ok := record.(Grant)
		if !ok || g.Demand != d.ID || (event.Entity != "" && event.Entity != g.Entity) {
			continue
		}

		ref := grant.Ref{Entity: g.Entity, Generation: g.Generation}
		said := w.consents[ref]
		switch {
		case gaveUp: // A rival manager may yet call it active.
			said.released = said.released || !said.active
		case event.Action == "activate":
			said.active = true
		default:
			said.onFault = said.onFault || d.ReplaceOnFault
			if !d.Expires.IsZero() && (said.leaseEnds.IsZero() || d.Expires.Before(said.leaseEnds)) {
				said.leaseEnds = d.Expires
			}
		}
		w.consents[ref] = said
	}
}

// consent notes an operator's word for those of the listed grants that match.
func (w *world) consent(e *Engine, matches func(*entity) bool) {
	for _, x := range e.entities {
		if x.grant != nil && matches(x) {
			ref := grant.Ref{Entity: x.GUID, Generation: x.grant.Generation}
			said := w.consents[ref]
			said.released = true
			w.consents[ref] = said
		}
	}
}
