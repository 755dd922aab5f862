// Package discovery finds targets by following neighbours' management addresses.
// LLDP is unauthenticated, so it names only addresses that the operator allows.
package discovery

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/wire/targettable"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const defaultMaxTargets = 10_000

type rule struct {
	prefix netip.Prefix
	rackvane.DiscoveryRule
}

func (r rule) target(address netip.Addr) rackvane.Target {
	target := r.Target
	target.Address = netip.AddrPortFrom(address, r.Port).String()
	return target
}

// A Policy is a Config that has been checked.
type Policy struct {
	rules []rule // Longest prefix first.
	limit int
}

// NewPolicy checks the settings; check judges a rule's protocol and credentials.
func NewPolicy(cfg rackvane.Discovery, check func(rackvane.Target) error) (Policy, error) {
	var found faults.List
	if cfg.MaxTargets < 0 {
		found.Addf("discovery.max-targets is negative; the default is %d", defaultMaxTargets)
	}

	policy := Policy{limit: cmp.Or(cfg.MaxTargets, defaultMaxTargets)}
	for i, given := range cfg.Allow {
		prefix, err := netip.ParsePrefix(given.Prefix)
		if err != nil || given.Address != "" {
			found.Addf("discovery.allow[%d]: give a prefix such as 192.0.2.0/24, and no address", i)
			continue
		}
		given.Protocol = cmp.Or(strings.ToLower(given.Protocol), "gnmi")
		given.Port = cmp.Or(given.Port, targettable.DefaultPort(given.Protocol))
		r := rule{prefix: prefix.Masked(), DiscoveryRule: given}
		if err := check(r.target(r.prefix.Addr())); err != nil {
			found.Addf("discovery.allow[%d]: %w", i, err)
		}
		policy.rules = append(policy.rules, r)
	}
	slices.SortStableFunc(policy.rules, func(a, b rule) int { return cmp.Compare(b.prefix.Bits(), a.prefix.Bits()) })
	return policy, found.Err()
}

// On reports whether the policy allows any address.
func (p Policy) On() bool { return len(p.rules) > 0 }

func (p Policy) allowed(address netip.Addr) (rackvane.Target, bool) {
	if dialable(address) {
		for _, r := range p.rules {
			if r.prefix.Contains(address) {
				return r.target(address), true
			}
		}
	}
	return rackvane.Target{}, false
}

func dialable(address netip.Addr) bool { return address.IsGlobalUnicast() || address.IsLoopback() }

// Found is the discovered devices, each with the time when it was last heard of.
type Found map[netip.Addr]time.Time

// Search returns the devices that can be reached from the seeds, neighbour by
// neighbour, and those of the earlier ones that were heard of after keepSince:
// a pulled cable does not end the polling of what lay behind it. No seed is
// found again, by its address or by its chassis ID.
func (p Policy) Search(seeds []string, snapshot func(address string) *mib.Snapshot, earlier Found, now, keepSince time.Time) Found {
	found := Found{}
	seedHosts, known := map[netip.Addr]bool{}, map[string]bool{}
	for _, seed := range seeds {
		if address, err := netip.ParseAddrPort(seed); err == nil {
			seedHosts[address.Addr().Unmap()] = true
		}
		known[chassisID(snapshot(seed))] = true
	}
	admit := func(address netip.Addr, heard time.Time) (rackvane.Target, bool) {
		target, ok := p.allowed(address)
		if _, again := found[address]; !ok || again || seedHosts[address] || len(found) >= p.limit {
			return target, false
		}
		found[address] = heard
		return target, true
	}

	for queue := slices.Sorted(slices.Values(seeds)); len(queue) > 0; queue = queue[1:] {
		for neighbor := range mib.All[*yang.ComputeRemote](snapshot(queue[0])) {
			for _, address := range addresses(neighbor) {
				if known[neighbor.GetChassisId()] {
					break
				}
				if target, ok := admit(address, now); ok {
					known[neighbor.GetChassisId()] = true
					queue = append(queue, target.Address)
				}
			}
		}
	}
	for _, address := range slices.SortedFunc(maps.Keys(earlier), netip.Addr.Compare) {
		target, _ := p.allowed(address)
		id := chassisID(snapshot(target.Address))
		if earlier[address].After(keepSince) && id != "" && !known[id] {
			admit(address, earlier[address])
		}
	}
	return found
}

// Targets returns the way to reach each device that was found.
func (p Policy) Targets(found Found) []rackvane.Target {
	var targets []rackvane.Target
	for address := range found {
		if target, ok := p.allowed(address); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// Matters reports whether a change to a target could alter what is found, or left.
func Matters(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.ComputeRemote](d) {
		if before.GetChassisId() != after.GetChassisId() || before.GetSystemName() != after.GetSystemName() ||
			before.GetManagementAddress() != after.GetManagementAddress() ||
			before.GetOtherManagementAddresses() != after.GetOtherManagementAddresses() {
			return true
		}
	}
	return chassisID(d.Before) != chassisID(d.After)
}

// addresses returns a neighbour's management addresses, the best first.
func addresses(neighbor *yang.ComputeRemote) (all lldpid.Management) {
	for spelled := range strings.FieldsSeq(neighbor.GetManagementAddress() + " " + neighbor.GetOtherManagementAddresses()) {
		address, _ := netip.ParseAddr(spelled)
		all.Add(address)
	}
	return all
}

func chassisID(s *mib.Snapshot) string { return mib.Get(s, &yang.ComputeLocal{}).GetChassisId() }
