package snmp

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
)

// A trapRouter knows which devices are being followed, so that a trap can fire the
// trigger of the one that sent it. A trap can do nothing else: whatever it says, only
// a configured target's own address is ever dialled.
type trapRouter struct {
	mu        sync.Mutex
	bySource  map[netip.Addr]map[*trigger]bool
	logins    map[credential]int // how many triggers have each
	newLogins bool               // whether that set changed since takeLogins
}

func newTrapRouter() *trapRouter {
	return &trapRouter{bySource: map[netip.Addr]map[*trigger]bool{}, logins: map[credential]int{}}
}

// A trigger calls one Follow to poll. Traps that come together count as one.
type trigger struct {
	router *trapRouter
	login  credential
	fired  chan struct{}

	// Guarded by the trapRouter.
	sources []netip.Addr
	port    uint16
}

func (r *trapRouter) register(login credential) *trigger {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logins[login]++
	r.newLogins = r.newLogins || r.logins[login] == 1
	return &trigger{router: r, login: login, fired: make(chan struct{}, 1)}
}

func (t *trigger) unregister() {
	t.listenTo(netip.AddrPort{}, netip.Addr{})
	r := t.router
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logins[t.login]--
	if r.logins[t.login] == 0 {
		delete(r.logins, t.login)
		r.newLogins = true
	}
}

// listenTo sets the addresses from which the device may send: the one at which it
// is polled, and another. Either may be zero.
func (t *trigger) listenTo(peer netip.AddrPort, other netip.Addr) {
	r := t.router
	r.mu.Lock()
	defer r.mu.Unlock()

	for _, source := range t.sources {
		delete(r.bySource[source], t)
		if len(r.bySource[source]) == 0 {
			delete(r.bySource, source)
		}
	}

	t.sources, t.port = t.sources[:0], peer.Port()
	for _, source := range []netip.Addr{plain(peer.Addr()), plain(other)} {
		if !source.IsValid() {
			continue
		}
		if r.bySource[source] == nil {
			r.bySource[source] = map[*trigger]bool{}
		}
		r.bySource[source][t], t.sources = true, append(t.sources, source)
	}
}

func plain(ip netip.Addr) netip.Addr { return ip.Unmap().WithZone("") }

func (t *trigger) reset() {
	select {
	case <-t.fired:
	default:
	}
}

// route fires the triggers of the devices at an address whose credential is admitted,
// and reports whether there was one. Of several, the source port may single one out.
func (r *trapRouter) route(source netip.AddrPort, admits func(credential) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var triggers []*trigger
	for t := range r.bySource[plain(source.Addr())] {
		if admits(t.login) {
			triggers = append(triggers, t)
		}
	}

	exact := slices.ContainsFunc(triggers, func(t *trigger) bool { return t.port == source.Port() })
	for _, t := range triggers {
		if !exact || t.port == source.Port() {
			select {
			case t.fired <- struct{}{}:
			default:
			}
		}
	}
	return len(triggers) > 0
}

// takeLogins returns the devices' credentials, if they changed since it last did.
func (r *trapRouter) takeLogins() (logins []credential, changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, r.newLogins = r.newLogins, false
	if changed {
		logins = slices.Collect(maps.Keys(r.logins))
	}
	return logins, changed
}
