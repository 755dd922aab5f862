package gnmi

import (
	"context"
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/text"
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

// checkName holds a node that is read as one that has joined to the name in its
// certificate, or it could take another's on the map.
func (c *connection) checkName(s *mib.Snapshot) error {
	local := mib.Only[*yang.ComputeLocal](s)
	if local == nil || !pki.IsServerName(c.target.ServerName) {
		return nil
	}

	joined := c.verified[0][0].Subject.CommonName
	if names.Same(local.GetName(), text.Clean(joined)) {
		return nil
	}
	return fmt.Errorf("it joined as %q, and calls itself %q; set its name back, or run 'rackvane target remove' on it and join again", joined, local.GetName())
}

// guard returns publish, except that what a joined node may not tell ends the reading.
func (c *connection) guard(query session.Query, publish func(*mib.Snapshot), end context.CancelCauseFunc) func(*mib.Snapshot) {
	if !pki.OfJoinedNode(c.verified...) {
		return publish
	}

	barred := slices.DeleteFunc(slices.Clone(query.Tables), c.vouchesFor)
	return func(s *mib.Snapshot) {
		if i := slices.IndexFunc(barred, func(t *yang.Table) bool { return s.Len(t) > 0 }); i >= 0 {
			end(c.errPosing(barred[i]))
		} else if err := c.checkName(s); err != nil {
			end(err)
		} else {
			publish(s)
		}
	}
}
