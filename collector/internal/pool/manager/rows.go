package manager

import (
	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// stamp returns a target's row with its provenance, where it does not have it yet.
func stamp(row yang.Row, domain string, stale bool) yang.Row {
	table := yang.TableOf(row)
	row = table.Clone(row)
	if _, has := table.Column("domain").Get(row); !has && domain != "" {
		table.Column("domain").Set(row, yang.Value{Text: domain})
	}

	v, _ := table.Column("stale").Get(row)
	if stale {
		v.Number = 1
	}
	table.Column("stale").Set(row, v)
	return row
}

func agentOf(guid string, s *mib.Snapshot) allocation.Agent {
	local := mib.Get(s, &yang.PoolLocal{})
	a := allocation.Agent{
		GUID: guid, Name: local.GetName(), Machine: local.GetMachine(), Epoch: local.GetEpoch(),
		Node: mib.Get(s, &yang.ComputeLocal{}).GetChassisId(), Host: s.Len(hosts) > 0,
	}

	for row := range mib.All[*yang.PoolRequest](s) {
		a.Needs = append(a.Needs, grant.NeedOf(row))
	}
	for row := range mib.All[*yang.PoolPort](s) {
		a.Ports = append(a.Ports, allocation.Port{Name: row.GetName(), Address: row.GetAddress()})
	}
	return a
}

func reportOf(row *yang.PoolEntity) allocation.Report {
	return allocation.Report{
		GUID: row.GetGuid(), Name: row.GetName(), Device: row.GetDeviceGuid(), DeviceName: row.GetDevice(),
		Kind: row.Kind, Size: row.GetSize(), Model: row.GetModel(), Fault: row.GetFault(), Busy: row.GetBusy(),
		Simulated: row.GetSimulated(), SameMachine: row.GetSameMachine(), CutsOff: row.GetCutsOff(),
		Identity: row.GetIdentity(), Unique: row.GetUnique(), Missing: row.GetMissing(),
		Status: grant.StatusOf(row),
	}
}
