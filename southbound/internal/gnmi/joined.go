package gnmi

import (
	"context"
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

// vouchesFor reports whether the target's certificate allows it to have a table. A joined
// node's never passes for a collector's, even on the collector's own machine.
func (c *connection) vouchesFor(table *yang.Table) bool {
	return yang.Agent.Serves(table) || !pki.OfJoinedNode(c.verified...)
}

func (c *connection) errPosing(table *yang.Table) error {
	return fmt.Errorf("%s cannot have %s: %w; check the address, and its tls.cert", c.target.Address, table.Path(), auth.ErrJoinedNode)
}

// guard returns publish, except that rows which the target may not have end the reading.
func (c *connection) guard(query session.Query, publish func(*mib.Snapshot), end context.CancelCauseFunc) func(*mib.Snapshot) {
	barred := slices.DeleteFunc(slices.Clone(query.Tables), c.vouchesFor)
	if len(barred) == 0 {
		return publish
	}

	return func(s *mib.Snapshot) {
		if i := slices.IndexFunc(barred, func(t *yang.Table) bool { return s.Len(t) > 0 }); i >= 0 {
			end(c.errPosing(barred[i]))
		} else {
			publish(s)
		}
	}
}
