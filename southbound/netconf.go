package southbound

import "github.com/rackvane/rackvane/southbound/internal/session"

func newNETCONFDriver(shared) (session.Driver, error) { return nil, nil }
