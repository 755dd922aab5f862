package pool

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/rackvane/rackvane/agent/internal/pool/backend"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (m *Member) portRow(port string) *yang.PoolPort {
	return &yang.PoolPort{Agent: &m.guid, Name: &port, Node: &m.name}
}

// address returns where the devices are reached, if the manager has said.
func (m *Member) address() netip.Addr {
	if len(m.cfg.Ports) == 0 {
		return netip.Addr{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.disk.identity.Addresses[m.cfg.Ports[0]].Addr()
}

func (m *Member) addressesIn(rows *mib.Snapshot) (map[string]netip.Prefix, error) {
	addresses := map[string]netip.Prefix{}
	for row := range mib.All[*yang.PoolAddress](rows) {
		address, err := netip.ParsePrefix(row.GetAddress())
		if err != nil {
			return nil, mib.Refuse(mib.ErrInvalid, "the address of port %s must be an IP address with its prefix length", row.GetPort())
		}
		if row.GetAgent() != m.guid || !slices.Contains(m.cfg.Ports, row.GetPort()) {
			return nil, mib.Refuse(mib.ErrConflict, "port %s is not in this agent's pool.ports", row.GetPort())
		}
		addresses[row.GetPort()] = address
	}
	return addresses, nil
}

// setAddresses stores new addresses and puts them in force. An old one goes
// first, since once it is no longer stored nobody would remove it.
func (m *Member) setAddresses(txn *mib.Txn, addresses map[string]netip.Prefix) error {
	next := m.disk.identity
	next.Addresses = map[string]netip.Prefix{}
	for port, old := range m.disk.identity.Addresses {
		address, given := addresses[port]
		if slices.Contains(m.cfg.Ports, port) && (!given || address == old) {
			next.Addresses[port] = old
		} else if err := backend.RemoveAddress(port, old); err != nil {
			return err
		}
	}

	maps.Copy(next.Addresses, addresses)
	if !maps.Equal(next.Addresses, m.disk.identity.Addresses) {
		if err := m.disk.saveIdentity(next); err != nil {
			return err
		}
		m.recheck(grant.Device) // Their handles name the address.
	}

	m.assignAddresses(txn)
	return nil
}

// resumeAddresses sets the stored addresses again, and removes those of ports
// that have left the settings.
func (m *Member) resumeAddresses(txn *mib.Txn) {
	if err := m.setAddresses(txn, nil); err != nil {
		m.log.Warn("cannot take its address from a former pool port", "error", err)
		m.assignAddresses(txn)
	}
}

func (m *Member) assignAddresses(txn *mib.Txn) {
	for _, port := range m.cfg.Ports {
		address, given := m.disk.identity.Addresses[port]
		if !given {
			continue
		}
		row := m.portRow(port)
		if err := backend.AssignAddress(port, address); err != nil {
			row.Reason = new(tidy(err.Error()))
		} else {
			row.Address = new(address.String())
		}
		txn.Put(row)
		txn.Put(&yang.PoolAddress{Agent: &m.guid, Port: &port, Address: new(address.String())})
	}
}
