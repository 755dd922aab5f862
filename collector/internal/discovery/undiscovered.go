package discovery

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var chassisColumn = yang.ColumnFor[*yang.TopologyUndiscovered]("chassis-id")

// A stranger is what the targets have heard of one chassis ID that is none of theirs.
type stranger struct {
	name      *string
	addresses lldpid.Management
}

// Undiscovered returns a row for each of the targets' neighbours that is no target
// itself. There are none while the policy is off.
func (p Policy) Undiscovered(targets []string, snapshot func(address string) *mib.Snapshot) []*yang.TopologyUndiscovered {
	if !p.On() {
		return nil
	}

	// A switch may send another chassis ID than it reports, so its address and its name count too.
	hosts, ids, named := map[netip.Addr]bool{}, map[string]bool{}, map[string]bool{}
	for _, target := range targets {
		if address, err := netip.ParseAddrPort(target); err == nil {
			hosts[address.Addr().Unmap()] = true
		}
		local := mib.Get(snapshot(target), &yang.ComputeLocal{})
		ids[local.GetChassisId()] = true
		named[names.Fold(local.GetName())] = local.GetName() != ""
	}

	strangers := map[string]stranger{}
	for _, target := range targets {
		for neighbor := range mib.All[*yang.ComputeRemote](snapshot(target)) {
			id := neighbor.GetChassisId()
			if id == "" || ids[id] {
				continue
			}

			s := strangers[id]
			s.name = cmp.Or(s.name, neighbor.SystemName)
			for _, address := range addresses(neighbor) {
				s.addresses.Add(address)
			}
			strangers[id] = s
		}
	}

	var rows []*yang.TopologyUndiscovered
	for id, s := range strangers {
		row := &yang.TopologyUndiscovered{ChassisId: new(chassisColumn.Fit(id)), Name: s.name, Addresses: s.addresses.All(), Reason: p.reason(s)}
		if !named[names.Fold(row.GetName())] && !slices.ContainsFunc(s.addresses, func(a netip.Addr) bool { return hosts[a] }) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p Policy) reason(s stranger) yang.UndiscoveredReason {
	reason := yang.UndiscoveredReasonNoAddress
	for _, address := range s.addresses {
		if _, ok := p.allowed(address); ok {
			return yang.UndiscoveredReasonOverLimit
		}
		if dialable(address) {
			reason = yang.UndiscoveredReasonNotAllowed
		}
	}
	return reason
}
