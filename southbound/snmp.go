package southbound

import (
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/southbound/internal/snmp"
)

func newSNMPDriver(s shared) (session.Driver, error) {
	return snmp.NewDriver(s.SNMP, snmp.Env{
		Interval: s.PollInterval, Enterprise: s.Enterprise, TLV: s.tlv, StateDir: s.StateDir, Log: s.Log,
	})
}
