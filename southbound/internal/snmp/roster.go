package snmp

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
)

// A roster knows which devices are being followed, so that a trap can ring the
// bell of the one that sent it. A trap can do nothing else: whatever it says, only
// a configured target's own address is ever dialled.
type roster struct {
	mu        sync.Mutex
	bySource  map[netip.Addr]map[*bell]bool
	logins    map[credential]int // how many bells have each
	newLogins bool               // whether that set changed since takeLogins
}

func newRoster() *roster {
	return &roster{bySource: map[netip.Addr]map[*bell]bool{}, logins: map[credential]int{}}
}

// A bell calls one Follow to poll. Rings that come together count as one.
type bell struct {
	roster *roster
	login  credential
	rung   chan struct{}

	// Guarded by the roster.
	sources []netip.Addr
	port    uint16
}

func (r *roster) enrol(login credential) *bell {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logins[login]++
	r.newLogins = r.newLogins || r.logins[login] == 1
	return &bell{roster: r, login: login, rung: make(chan struct{}, 1)}
}

func (b *bell) withdraw() {
	b.listenTo(netip.AddrPort{}, netip.Addr{})
	r := b.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logins[b.login]--
	if r.logins[b.login] == 0 {
		delete(r.logins, b.login)
		r.newLogins = true
	}
}

// listenTo sets the addresses from which the device may send: the one at which it
// is polled, and another. Either may be zero.
func (b *bell) listenTo(peer netip.AddrPort, other netip.Addr) {
	r := b.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, source := range b.sources {
		delete(r.bySource[source], b)
		if len(r.bySource[source]) == 0 {
			delete(r.bySource, source)
		}
	}
	b.sources, b.port = b.sources[:0], peer.Port()
	for _, source := range []netip.Addr{plain(peer.Addr()), plain(other)} {
		if !source.IsValid() {
			continue
		}
		if r.bySource[source] == nil {
			r.bySource[source] = map[*bell]bool{}
		}
		r.bySource[source][b], b.sources = true, append(b.sources, source)
	}
}

func plain(ip netip.Addr) netip.Addr { return ip.Unmap().WithZone("") }

func (b *bell) silence() {
	select {
	case <-b.rung:
	default:
	}
}

// ring calls the devices at an address for whose credential admits is true, and
// reports whether there was one. Of several, the source port may single one out.
func (r *roster) ring(source netip.AddrPort, admits func(credential) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var bells []*bell
	for b := range r.bySource[plain(source.Addr())] {
		if admits(b.login) {
			bells = append(bells, b)
		}
	}
	exact := slices.ContainsFunc(bells, func(b *bell) bool { return b.port == source.Port() })
	for _, b := range bells {
		if !exact || b.port == source.Port() {
			select {
			case b.rung <- struct{}{}:
			default:
			}
		}
	}
	return len(bells) > 0
}

// takeLogins returns the devices' credentials, if they changed since it last did.
func (r *roster) takeLogins() (logins []credential, changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, r.newLogins = r.newLogins, false
	if changed {
		logins = slices.Collect(maps.Keys(r.logins))
	}
	return logins, changed
}
