// Package qpcache tests /qp-cache across agents, collectors and controllers.
package qpcache

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	chassisID = "02:00:00:00:00:01"
	community = "lab"
	anyPort   = "127.0.0.1:0"
)

var quiet = slog.New(slog.DiscardHandler)

type rig struct {
	testing.TB
	tls rackvane.TLS
}

func newRig(t testing.TB) rig { return rig{t, fixture.Certificates(t)("operator")} }

// A role is a running agent or collector, with a gNMI client of it.
type role struct {
	*southbound.Client
	gnmi, snmp string
	stop       func()
}

type runner interface {
	Addr(protocol string) string
	Run(context.Context) error
}

func (r rig) servers(stateDir, gnmi string) rackvane.Common {
	return rackvane.Common{
		StateDir: stateDir, TLS: r.tls, Log: quiet, Users: []rackvane.User{{Name: "operator", Role: "admin"}},
		GNMI: rackvane.GNMI{Listen: gnmi}, SNMP: rackvane.SNMP{Listen: anyPort, Community: community},
	}
}

func (r rig) start(started runner, err error) role {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	stop := fixture.Run(r, started.Run)
	return role{
		Client: r.client(rackvane.Target{Address: started.Addr("gnmi")}),
		gnmi:   started.Addr("gnmi"),
		snmp:   started.Addr("snmp"),
		stop:   stop,
	}
}

func (r rig) client(target rackvane.Target) *southbound.Client {
	r.Helper()
	client, err := southbound.NewClient(southbound.Config{TLS: r.tls, StateDir: r.TempDir(), Log: quiet}, target)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r rig) agent(servers rackvane.Common, cfg rackvane.QPCache) role {
	r.Helper()
	return r.start(agent.New(agent.Config{
		Common: servers, Name: "gpu01", ChassisID: chassisID, LLDP: rackvane.LLDP{Mode: "off"}, QPCache: cfg,
	}))
}

func (r rig) collector(servers rackvane.Common, agentAddress string) role {
	r.Helper()
	return r.start(collector.New(collector.Config{Common: servers, Domain: "east", Targets: []rackvane.Target{{Address: agentAddress}}}))
}

func (r rig) set(to role, row yang.Row) {
	r.Helper()
	if err := to.Edit(r.Context(), mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(row)}}); err != nil {
		r.Fatal(err)
	}
}

// await waits until the only NIC of a server is as wanted.
func (r rig) await(from *southbound.Client, what string, ok func(*yang.QpCacheNic) bool) (s *mib.Snapshot) {
	r.Helper()
	testenv.Eventually(r, func() (err error) {
		if s, err = from.Fetch(r.Context(), southbound.Query{Tables: yang.TableFor[*yang.QpCacheNic]().Module.Tables}); err != nil {
			return err
		}
		for nic := range mib.All[*yang.QpCacheNic](s) {
			if ok(nic) {
				return nil
			}
			return fmt.Errorf("not %s: %v by the %v, %d of %d QPs active, activity %d against %d, problem %q", what,
				nic.Mode, nic.ModeChosenBy, nic.GetActiveQps(), nic.GetQps(), nic.GetActivity(), nic.GetThreshold(), nic.GetProblem())
		}
		return fmt.Errorf("not %s: no NIC", what)
	})
	return s
}

func selected(mode yang.QpMode) func(*yang.QpCacheNic) bool {
	return func(nic *yang.QpCacheNic) bool {
		return nic.Mode == mode && nic.ModeChosenBy == yang.QpChooserCollector
	}
}

func simulated(period time.Duration) rackvane.QPCache {
	return rackvane.QPCache{
		Kernel: new(false), Interval: 100 * time.Millisecond,
		NICs: []rackvane.NIC{{Name: "sim0", Driver: "simulated", LoadPeriod: period}},
	}
}
