package southbound

import (
	"github.com/rackvane/rackvane/southbound/internal/netconf"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

func newNETCONFDriver(env shared) (session.Driver, error) {
	return netconf.Driver{Known: env.known("netconf"), PollInterval: env.PollInterval}, nil
}
