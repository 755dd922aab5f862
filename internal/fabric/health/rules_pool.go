package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/yang"
)

// The rules of this file judge the pool, and the cluster that keeps its ledger.

// queuePatience is how long a request may stand in line for entities that others hold.
const queuePatience = 30 * time.Minute

func deviceSite(guid string) Site { return Site{other: "device " + guid} }

func words(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func stalledPool(w *World, _ *yang.PoolLocal) *Finding {
	for _, gap := range poolgap.In(w.own) {
		if gap.Stalled() {
			return w.about("", w.label(), gap.Reason)
		}
	}
	return nil
}

func failedDevice(w *World, device *yang.PoolDevice) *Finding {
	if device.GetFault() == "" || device.GetStale() {
		return nil
	}

	f := w.about(device.GetGuid(), words(device.GetNode(), device.GetName()), device.GetFault())
	f.Near, f.Covers = End{Name: device.GetNode()}, []Site{deviceSite(device.GetGuid())}
	f.Within = w.faultSites(device.GetNode(), device.GetFault())
	return f
}

func entityLabel(e *yang.PoolEntity) string {
	return cmp.Or(words(e.GetNode(), e.GetDevice(), e.GetName()), e.GetGuid())
}

func (w *World) aboutEntity(e *yang.PoolEntity, evidence string) *Finding {
	f := w.about(e.GetGuid(), entityLabel(e), evidence)
	f.Near, f.Within = End{Name: e.GetNode()}, []Site{deviceSite(e.GetDeviceGuid())}
	return f
}

// aboutGrant returns one finding for all that a request holds of a device.
func (w *World) aboutGrant(e *yang.PoolEntity, trouble string) *Finding {
	f := w.about(e.GetRequest()+"\x00"+e.GetDeviceGuid(), words(e.GetHost(), e.GetRequest()), entityLabel(e)+": "+trouble)
	f.Near, f.Far = End{Name: e.GetHost()}, End{Name: e.GetNode()}
	f.Within = []Site{deviceSite(e.GetDeviceGuid())}
	return f
}

func failedEntity(w *World, e *yang.PoolEntity) *Finding {
	if e.GetFault() == "" || e.GetStale() || e.State != yang.EntityStateUnavailable {
		return nil
	}

	f := w.aboutEntity(e, e.GetFault())
	f.Within = append(f.Within, w.faultSites(e.GetNode(), e.GetFault())...)
	return f
}

func isHeldInTrouble(e *yang.PoolEntity) bool {
	return e.State == yang.EntityStateActive && (e.GetFault() != "" || e.GetStale())
}

func heldEntity(w *World, e *yang.PoolEntity) *Finding {
	if !isHeldInTrouble(e) {
		return nil
	}
	return w.aboutGrant(e, cmp.Or(e.GetReason(), e.GetFault()))
}

func stuckGrant(w *World, e *yang.PoolEntity) *Finding {
	switch {
	case e.GetReason() == "" || e.GetReason() == grant.Drained || isHeldInTrouble(e):
		return nil
	case e.State == yang.EntityStateReserved, e.State == yang.EntityStateActive, e.State == yang.EntityStateReleasing:
		if e.Host == nil {
			return w.aboutEntity(e, e.GetReason())
		}
		return w.aboutGrant(e, fmt.Sprintf("%s, but %s", e.State, e.GetReason()))
	}
	return nil
}

func quarantinedEntity(w *World, e *yang.PoolEntity) *Finding {
	if e.State != yang.EntityStateQuarantined {
		return nil
	}

	f := w.aboutEntity(e, e.GetReason())
	f.Far = End{Name: e.GetHost()}
	return f
}

func starvedRequest(w *World, demand *yang.PoolDemand) *Finding {
	if demand.State != yang.DemandStateWaiting {
		return nil
	}

	f := w.about(demand.GetId(), words(demand.GetHost(), demand.GetId()), demand.GetReason())
	f.Near = End{Name: demand.GetHost()}
	if !demand.GetUnmeetable() {
		f.Wait = queuePatience
	}
	return f
}

func owedWipe(w *World, wipe *yang.PoolWipe) *Finding {
	subject := cmp.Or(words(wipe.GetNode(), wipe.GetDevice(), wipe.GetName()), wipe.GetEntity())

	f := w.about(wipe.GetKey(), subject, "it was released by force while it was missing, and may still have its holder's data")
	f.Near = End{Name: wipe.GetNode()}
	return f
}

func unaddressedPort(w *World, port *yang.PoolPort) *Finding {
	if port.GetReason() == "" || port.GetStale() {
		return nil
	}

	end := End{Name: port.GetNode(), Port: port.GetName()}
	f := w.about(port.GetAgent()+"\x00"+port.GetName(), end.String(), port.GetReason())
	f.Near = end
	return f
}

func lostData(w *World, local *yang.ClusterLocal) *Finding {
	if local.GetLoss() == "" {
		return nil
	}
	return w.about("", "etcd of "+w.label(), "data was lost: "+local.GetLoss())
}

func unreachableMember(w *World, member *yang.ClusterMember) *Finding {
	if member.Reason == nil {
		return nil
	}
	return w.about(member.GetAddress(), "member "+member.GetAddress(), strings.TrimPrefix(member.GetReason(), member.GetAddress()+": "))
}
