package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func init() {
	register("", func() *cobra.Command { return group("pool", "Share out the entities of pooled devices") })
	register("pool", poolListCommand, poolAllocateCommand, poolReleaseCommand, poolDrainCommand,
		poolAuditCommand, poolBackupCommand, poolRestoreCommand)
}

var poolTables = tablesOf(&yang.PoolLocal{}, &yang.PoolHost{}, &yang.PoolDevice{}, &yang.PoolEntity{}, &yang.PoolDemand{}, &yang.PoolPort{})

func poolListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show the entities, who holds them, and the requests", Args: cobra.NoArgs}
	v := addViewer(cmd)
	v.read = v.fetchPool
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return v.show(cmd.Context(), withGaps(poolTables), func(s *mib.Snapshot) (result, error) {
			view := viewPool(s)
			if doubt := poolgap.Doubt(s); doubt != nil && len(view.Entities)+len(view.Requests) == 0 && !v.watch {
				return nil, doubt
			}
			return view, nil
		})
	}
	return cmd
}

type poolView struct {
	Entities []poolEntityView  `json:"entities"`
	Requests []poolRequestView `json:"requests"`
	Hosts    []poolHostView    `json:"hosts"`
	Devices  []poolDeviceView  `json:"devices"`
	Ports    []poolPortView    `json:"ports"`
	// Gaps are the domains whose part of the above is missing or out of date.
	Gaps []poolGapView `json:"gaps"`
	// Paused says why the manager decides nothing now.
	Paused string `json:"paused,omitempty"`
}

type poolEntityView struct {
	GUID        string `json:"guid"`
	Domain      string `json:"domain,omitempty"`
	Node        string `json:"node"`
	Device      string `json:"device"`
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Size        uint64 `json:"size,omitempty"`
	Model       string `json:"model,omitempty"`
	State       string `json:"state"`
	Host        string `json:"host,omitempty"`
	EntityID    uint32 `json:"entity-id,omitempty"`
	Request     string `json:"request,omitempty"`
	LocalDevice string `json:"local-device,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Stale       bool   `json:"stale"`
	Simulated   bool   `json:"simulated,omitempty"`
}

type poolRequestView struct {
	ID      string    `json:"id"`
	Domain  string    `json:"domain,omitempty"`
	Host    string    `json:"host"`
	Kind    string    `json:"kind"`
	Origin  string    `json:"origin"`
	State   string    `json:"state"`
	Wanted  uint32    `json:"wanted"`
	Active  uint32    `json:"active"`
	Expires time.Time `json:"expires,omitzero"`
	Reason  string    `json:"reason,omitempty"`
}

type poolHostView struct {
	GUID   string `json:"guid"`
	Domain string `json:"domain,omitempty"`
	Name   string `json:"name"`
	Stale  bool   `json:"stale"`
}

type poolDeviceView struct {
	poolHostView
	Node    string `json:"node"`
	Backend string `json:"backend"`
	Fault   string `json:"fault,omitempty"`
}

type poolPortView struct {
	Node    string `json:"node"`
	Name    string `json:"name"`
	Address string `json:"address,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func viewPool(s *mib.Snapshot) *poolView {
	view := &poolView{
		Entities: viewPoolEntities(s, func(*yang.PoolEntity) bool { return true }),
		Requests: []poolRequestView{}, Hosts: []poolHostView{}, Devices: []poolDeviceView{}, Ports: []poolPortView{},
		Gaps: viewPoolGaps(s), Paused: mib.Get(s, &yang.PoolLocal{}).GetReason(),
	}
	for _, d := range slices.SortedFunc(mib.All[*yang.PoolDemand](s), func(a, b *yang.PoolDemand) int {
		return cmp.Or(cmp.Compare(a.GetDomain(), b.GetDomain()), cmp.Compare(a.GetTicket(), b.GetTicket()))
	}) {
		view.Requests = append(view.Requests, viewPoolRequest(d))
	}
	for h := range mib.All[*yang.PoolHost](s) {
		view.Hosts = append(view.Hosts, poolHostView{h.GetGuid(), h.GetDomain(), h.GetName(), h.GetStale()})
	}
	for d := range mib.All[*yang.PoolDevice](s) {
		view.Devices = append(view.Devices, poolDeviceView{poolHostView{d.GetGuid(), d.GetDomain(), d.GetName(), d.GetStale()}, d.GetNode(), d.GetBackend(), d.GetFault()})
	}
	for p := range mib.All[*yang.PoolPort](s) {
		view.Ports = append(view.Ports, poolPortView{p.GetNode(), p.GetName(), p.GetAddress(), p.GetReason()})
	}
	return view
}

func viewPoolEntities(s *mib.Snapshot, keep func(*yang.PoolEntity) bool) []poolEntityView {
	views := []poolEntityView{}
	for e := range mib.All[*yang.PoolEntity](s) {
		if keep(e) {
			views = append(views, poolEntityView{
				GUID: e.GetGuid(), Domain: e.GetDomain(), Node: e.GetNode(), Device: e.GetDevice(), Name: e.GetName(),
				Kind: poolKindName(e.Kind), Size: e.GetSize(), Model: e.GetModel(), State: e.State.String(),
				Host: cmp.Or(e.GetHost(), e.GetHostGuid()), EntityID: e.GetEntityId(), Request: e.GetRequest(), LocalDevice: e.GetLocalDevice(),
				Reason: cmp.Or(e.GetReason(), e.GetFault()), Stale: e.GetStale(), Simulated: e.GetSimulated(),
			})
		}
	}
	slices.SortStableFunc(views, func(a, b poolEntityView) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Device, b.Device),
			cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return views
}

func viewPoolRequest(d *yang.PoolDemand) poolRequestView {
	view := poolRequestView{
		ID: d.GetId(), Domain: d.GetDomain(), Host: d.GetHost(), Kind: poolKindName(d.Kind), Origin: d.Origin.String(),
		State: d.State.String(), Wanted: d.GetWanted(), Active: d.GetActive(), Reason: d.GetReason(),
	}
	if d.Expires != nil {
		view.Expires = time.Unix(int64(*d.Expires), 0).UTC()
	}
	return view
}

// poolKindName is empty for an entity whose device no longer says.
func poolKindName(kind yang.PoolKind) string { return noteIf(kind != 0, kind.String()) }

func (v *poolView) tabulate(p *page) {
	tabulatePoolEntities(p, v.Entities)
	if len(v.Requests) > 0 {
		p.linef("")
		p.row("REQUEST", "HOST", "KIND", "STATE", "ACTIVE", "NOTES")
	}
	for _, r := range v.Requests {
		p.row(r.ID, r.Host, r.Kind, r.State, fmt.Sprintf("%d of %d", r.Active, r.Wanted), joinNotes(
			noteIf(r.Origin == yang.DemandOriginAdopted.String(), "adopted"),
			noteIf(!r.Expires.IsZero(), "lease until "+r.Expires.Format(time.RFC3339)), r.Reason))
	}
	free := 0
	for _, e := range v.Entities {
		if e.State == yang.EntityStateFree.String() && !e.Stale {
			free++
		}
	}
	p.linef("")
	p.linef("%s, %s. Free entities: %d of %d.", counted(len(v.Devices), "device"), counted(len(v.Hosts), "host"), free, len(v.Entities))
	for _, d := range v.Devices {
		if d.Fault != "" {
			p.linef("Device %s/%s has failed: %s", d.Node, d.Name, d.Fault)
		}
	}
	for _, port := range v.Ports {
		if port.Reason != "" {
			p.linef("Port %s of %s has no address: %s", port.Name, port.Node, port.Reason)
		}
	}
	for _, gap := range v.Gaps {
		p.linef("Note: %s", gap.line)
	}
}

func tabulatePoolEntities(p *page, entities []poolEntityView) {
	p.row("GUID", "DOMAIN", "DEVICE", "KIND", "STATE", "HOST", "ID", "REQUEST", "LOCAL DEVICE", "NOTES")
	for _, e := range entities {
		p.row(e.GUID, e.Domain, noteIf(e.Node != "", e.Node+"/")+e.Device, e.Kind, e.State, e.Host,
			noteIf(e.EntityID != 0, fmt.Sprint(e.EntityID)), e.Request, e.LocalDevice,
			joinNotes(e.Model, noteIf(e.Size != 0, humanize.IBytes(e.Size)), noteIf(e.Simulated, "simulated"), noteIf(e.Stale, "stale"), e.Reason))
	}
}
