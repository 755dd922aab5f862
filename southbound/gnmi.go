package southbound

import (
	"github.com/rackvane/rackvane/southbound/internal/gnmi"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

func newGNMIDriver(env shared) (session.Driver, error) {
	return gnmi.NewDriver(env.keyring, env.PollInterval, env.tlv), nil
}
