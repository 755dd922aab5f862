package southbound

import "github.com/rackvane/rackvane/southbound/internal/session"

func newGNMIDriver(shared) (session.Driver, error) { return nil, nil }
