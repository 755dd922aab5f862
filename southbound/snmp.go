package southbound

import (
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/southbound/internal/snmp"
)

type (
	// SNMPConfig holds the settings of polls and of the trap receiver.
	SNMPConfig = snmp.Config
	// TrapConfig holds the settings of the trap receiver.
	TrapConfig = snmp.TrapConfig
	// SNMPUser is an SNMPv3 user whose traps and informs are admitted.
	SNMPUser = snmpwire.User
)

func newSNMPDriver(s shared) (session.Driver, error) {
	return snmp.NewDriver(s.SNMP, snmp.Env{
		Interval: s.PollInterval, Enterprise: s.Enterprise, TLV: s.tlv, StateDir: s.StateDir, Log: s.Log,
	})
}
