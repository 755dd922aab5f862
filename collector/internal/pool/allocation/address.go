package allocation

import (
	"net/netip"
	"slices"
	"time"
)

// An addressBook knows which addresses of the prefix are taken.
type addressBook struct {
	used map[netip.Addr]bool
	// next is at or below the lowest free address, if it is valid.
	next netip.Addr
}

// free returns the lowest address that is free and is no network or broadcast address.
func (b *addressBook) free(prefix netip.Prefix) (netip.Prefix, bool) {
	if !prefix.Contains(b.next) {
		b.next = prefix.Masked().Addr().Next()
	}
	for prefix.Contains(b.next.Next()) {
		if !b.used[b.next] {
			return netip.PrefixFrom(b.next, prefix.Bits()), true
		}
		b.next = b.next.Next()
	}
	return netip.Prefix{}, false
}

func (e *Engine) setAddress(address Address, present bool) {
	a := e.agent(address.Agent)
	a.addresses = without(a.addresses, address)
	if present {
		a.addresses = append(a.addresses, address)
		e.book.used[address.Address.Addr()] = true
	} else {
		delete(e.book.used, address.Address.Addr())
		e.book.next = netip.Addr{}
	}
	e.write(address, !present)
}

// assignAddresses gives each of an agent's ports an address of the prefix, which
// stays its own until the agent lists the port no more.
func (e *Engine) assignAddresses(a *agent) {
	prefix := e.cfg.Prefix
	for _, address := range slices.Clone(a.addresses) {
		listed := slices.ContainsFunc(a.Ports, func(p Port) bool { return p.Name == address.Port })
		if !listed || (prefix.IsValid() && address.Address.Masked() != prefix.Masked()) {
			e.setAddress(address, false)
		}
	}

	if !prefix.IsValid() {
		return
	}

	var unset []Address
	for _, port := range a.Ports {
		if address, ok := e.addressOf(a, port); !ok {
			e.wake(a, e.now.Add(time.Minute))
		} else if port.Address != address.Address.String() {
			unset = append(unset, address)
		}
	}

	if len(unset) == 0 {
		return
	}
	if !e.now.Before(a.retry) {
		e.decision.Addresses = append(e.decision.Addresses, unset...)
		a.ordered, a.retry = true, e.now.Add(retryAfter)
	}
	e.wake(a, a.retry)
}

func (e *Engine) addressOf(a *agent, port Port) (Address, bool) {
	if i := slices.IndexFunc(a.addresses, func(known Address) bool { return known.Port == port.Name }); i >= 0 {
		return a.addresses[i], true
	}

	// A port keeps what an earlier manager gave it, if it can.
	chosen, err := netip.ParsePrefix(port.Address)
	if err != nil || chosen.Masked() != e.cfg.Prefix.Masked() || e.book.used[chosen.Addr()] {
		var ok bool
		chosen, ok = e.book.free(e.cfg.Prefix)
		if !ok {
			if !a.unaddressed {
				a.unaddressed = true
				e.audit(Event{
					Action: "no-address",
					Host:   a.Name,
					Detail: "none is left for port " + port.Name + "; widen pool.prefix",
				})
			}
			return Address{}, false
		}
	}

	address := Address{Agent: a.GUID, Port: port.Name, Address: chosen}
	e.setAddress(address, true)
	e.audit(Event{Action: "address", Host: a.Name, Detail: port.Name + " " + chosen.String()})
	return address, true
}
