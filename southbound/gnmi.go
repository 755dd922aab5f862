package southbound

import (
	"github.com/rackvane/rackvane/southbound/internal/gnmi"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

func newGNMIDriver(env shared) (session.Driver, error) {
	return &gnmi.Driver{Keyring: env.keyring, SampleInterval: env.PollInterval, TLV: env.tlv}, nil
}
