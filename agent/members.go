package agent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rackvane/rackvane/agent/internal/rows"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// members follows the agents of the machines that a node stands for. It is nil
// for a node that stands only for itself.
type members struct {
	store      mib.Store
	watcher    *mib.Watcher
	supervisor *southbound.Supervisor
}

var memberTable = yang.TableFor[*yang.ComputeMember]()

func newMembers(d *daemon.Daemon, cfg Config) (m *members, err error) {
	if len(cfg.Compute.Members) == 0 {
		return nil, nil //nolint:nilnil // nil is a node without members
	}

	m = &members{}
	tables := []*yang.Table{yang.TableFor[*yang.ComputeLocal](), memberTable}
	m.supervisor, err = southbound.NewSupervisor(southbound.Config{
		TLS: cfg.TLS, StateDir: d.StateDir, PollInterval: cfg.Compute.Interval, Log: d.Log,
		Enterprise: mib.Enterprise(cfg.SNMP.Enterprise), TLV: cfg.Compute.TLV,
	}, &m.store, southbound.Query{Tables: tables})
	if err != nil {
		return nil, fmt.Errorf("compute.members: %w", err)
	}

	m.watcher = m.store.Watch(mib.Others, tables...)
	d.OnClose(func() error { m.watcher.Close(); return m.supervisor.Close() })
	d.Go(m.supervisor.Run)
	return m, m.reload(cfg)
}

func (m *members) reload(cfg Config) error {
	if (m == nil) != (len(cfg.Compute.Members) == 0) {
		return errors.New("compute.members: restart the agent to add its first member or remove its last")
	}
	if m == nil {
		return nil
	}
	if err := cmp.Or(m.supervisor.Reload(cfg.TLS), m.supervisor.SetTargets(cfg.Compute.Members)); err != nil {
		return fmt.Errorf("compute.members: %w", err)
	}
	return nil
}

// changed receives when read may have something new.
func (m *members) changed() <-chan struct{} {
	if m == nil {
		return nil
	}
	return m.watcher.Ready()
}

// read returns a row for each member, and the capacities and faults of those
// that count. own is this node's chassis ID.
func (m *members) read(own string) (all []*yang.ComputeMember, counted []compute.Capacity, faults []string) {
	if m == nil {
		return nil, nil, nil
	}
	m.watcher.Take()
	holders := map[string]string{own: "this node"} // who counts each chassis already

	for _, address := range m.store.Targets() {
		snapshot := m.store.Snapshot(address)
		row := memberRow(address, snapshot, holders)
		all = append(all, row)
		if row.GetStale() {
			continue
		}

		c, _ := compute.Of(row)
		counted = append(counted, c)
		if c.State == compute.Fault {
			faults = append(faults, fmt.Sprintf("member %s: %s", cmp.Or(row.GetName(), address), mib.Get(snapshot, &yang.ComputeLocal{}).GetReason()))
		}
		holders[row.GetChassisId()] = address
	}

	return all, counted, faults
}

func memberRow(address string, snapshot *mib.Snapshot, holders map[string]string) *yang.ComputeMember {
	local := cmp.Or(mib.Get(snapshot, &yang.ComputeLocal{}), &yang.ComputeLocal{})
	c, known := compute.Of(local)
	row := &yang.ComputeMember{Address: &address, Name: local.Name, Stale: new(true)}

	switch holder, contact := holders[local.GetChassisId()], snapshot.Contact(); {
	case holder != "":
		row.Reason = rows.OptionalText("it is the same machine as " + holder)
	case snapshot.Len(memberTable) > 0:
		// Its sum could hold a machine that ours does, or this node's own.
		row.Reason = new("it stands for other machines; list those here in its place")
	case !contact.Fresh:
		row.ChassisId, row.Reason = local.ChassisId, rows.OptionalText(cmp.Or(contact.Reason, "it has not answered yet"))
		if row.ChassisId != nil {
			row.StaleSince = new(uint32(contact.Since.Unix()))
		}
	case !known || local.GetChassisId() == "":
		row.Reason = new("it tells no capacity; is it a rackvane agent?")
	default:
		row.ChassisId, row.Stale = local.ChassisId, new(false)
	}

	if known && row.ChassisId != nil {
		c.Fill(row)
	}
	return row
}
