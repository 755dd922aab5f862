package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

func init() {
	register("", func() *cobra.Command { return group("pool", "Share out the entities of pooled devices") })
	register("pool", poolListCommand, poolAllocateCommand, poolReleaseCommand, poolDrainCommand,
		poolAuditCommand, poolBackupCommand, poolRestoreCommand)
}

func poolListCommand() *cobra.Command { return viewCommand(&api.PoolList{}, tabulatePool) }

func poolAuditCommand() *cobra.Command { return viewCommand(&api.PoolAudit{}, tabulateAudit) }

func tabulatePool(p *page, pool *api.PoolListAnswer) {
	tabulateEntities(p, pool.Entities)

	p.section(len(pool.Requests), "REQUEST", "HOST", "KIND", "STATE", "ACTIVE", "NOTES")
	for _, r := range pool.Requests {
		notes := joinNotes(
			noteIf(r.Origin == "adopted", "adopted"),
			noteIf(!r.Expires.IsZero(), "lease until "+r.Expires.Format(time.RFC3339)),
			r.Reason,
		)
		p.row(r.ID, r.Host, r.Kind, r.State, fmt.Sprintf("%d of %d", r.Active, r.Wanted), notes)
	}

	free := 0
	for _, e := range pool.Entities {
		if e.Free() {
			free++
		}
	}
	p.linef("")
	p.linef("%s, %s. Free entities: %d of %d.", text.Counted(len(pool.Devices), "device"), text.Counted(len(pool.Hosts), "host"), free, len(pool.Entities))

	tabulatePoolTroubles(p, pool)
}

func tabulateEntities(p *page, entities []api.Entity) {
	p.row("GUID", "DOMAIN", "DEVICE", "KIND", "STATE", "HOST", "ID", "REQUEST", "LOCAL DEVICE", "NOTES")
	for _, e := range entities {
		device := noteIf(e.Node != "", e.Node+"/") + e.Device
		notes := joinNotes(e.Model, noteIf(e.Size != 0, humanize.IBytes(e.Size)), noteIf(e.Simulated, "simulated"), noteIf(e.Stale, "stale"), e.Reason)
		p.row(e.GUID, e.Domain, device, e.Kind, e.State, e.Host, unlessZero(e.EntityID), e.Request, e.LocalDevice, notes)
	}
}

func tabulatePoolTroubles(p *page, pool *api.PoolListAnswer) {
	for _, d := range pool.Devices {
		if d.Fault != "" {
			p.linef("Device %s/%s has failed: %s", d.Node, d.Name, d.Fault)
		}
	}

	for _, port := range pool.Ports {
		if port.Reason != "" {
			p.linef("Port %s of %s has no address: %s", port.Name, port.Node, port.Reason)
		}
	}

	for _, gap := range pool.Gaps {
		p.linef("Note: %s: %s", gap.Summary, gap.Reason)
	}
}

func tabulateAudit(p *page, trail *api.PoolAuditAnswer) {
	p.row("TIME", "USER", "ACTION", "REQUEST", "HOST", "ENTITY", "DETAIL")
	for _, e := range trail.Entries {
		p.row(e.Time.Format(time.RFC3339), e.User, e.Action, e.Request, e.Host, e.Entity, e.Detail)
	}

	if trail.Paused != "" {
		p.linef("")
		p.linef("That is the trail as last known, since the manager has paused: %s", trail.Paused)
	}
}
