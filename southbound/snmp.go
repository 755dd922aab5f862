package southbound

import "github.com/rackvane/rackvane/southbound/internal/session"

func newSNMPDriver(shared) (session.Driver, error) { return nil, nil }

// SNMPConfig holds the settings of polls and of the trap receiver.
type SNMPConfig struct{}
