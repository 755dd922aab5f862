package southbound

import (
	"github.com/rackvane/rackvane/southbound/internal/gnmi"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

func newGNMIDriver(env shared) (session.Driver, error) {
	return gnmi.NewDriver(gnmi.Env{Keyring: env.keyring, Known: env.known("gnmi"), Interval: env.PollInterval, TLV: env.tlv, Log: env.Log}), nil
}
