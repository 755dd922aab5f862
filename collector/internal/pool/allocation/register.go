package allocation

import (
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

func (e *Engine) reserve(x *entity, d *demand) {
	e.setGrant(x, &Grant{
		Entity:     x.GUID,
		Site:       x.site,
		Demand:     d.ID,
		State:      yang.EntityStateReserved,
		Generation: e.nextGeneration(x.Generation, d.host.attachments[x.GUID].Generation),
		EntityID:   e.entityID(0),
		Token:      e.cfg.NewToken(),
		Untried:    true,
	})
	e.auditEntity(x, "reserve", "")
}

// register returns the next order that leads to an active grant: first the
// device's, then the host's.
func (e *Engine) register(x *entity) []Order {
	g, host, atHost := x.grant, x.demand.host, x.atHost()
	order := grant.Order{Generation: g.Generation, Host: host.GUID, Token: g.Token, EntityID: g.EntityID, Request: g.Demand}

	digest := g.Token.Digest()
	taken := func(s grant.Status) bool {
		return s.Generation == g.Generation && s.TokenDigest == digest && s.EntityID == g.EntityID && s.Phase != grant.Unconfirmed
	}

	switch {
	case x.Missing || e.regranted(x):
		return nil
	case !taken(x.Status) || x.Request != g.Demand:
		order.Identity = g.exportedIdentity()
		return x.order(grant.Device, x.owner, order)
	case x.Phase != grant.Held:
		return nil
	case !taken(atHost) || atHost.Handle != x.Handle:
		order.Handle = x.Handle
		return x.order(grant.Host, host, order)
	}

	if atHost.Phase == grant.Held && g.State != yang.EntityStateActive {
		x.demand.failures = nil
		e.advance(x, yang.EntityStateActive, "activate", atHost.LocalDevice)
	}
	return nil
}
