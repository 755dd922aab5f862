package qpcache

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// domain starts a collector, and its one agent, whose name ends in the domain's.
func (r rig) domain(name, chassis string) (domain role) {
	node := r.start(agent.New(agent.Config{
		Common: r.servers(r.TempDir(), anyPort), Name: "gpu-" + name, ChassisID: chassis,
		LLDP: rackvane.LLDP{Mode: "off"}, QPCache: simulated(time.Hour),
	}))
	return r.start(collector.New(collector.Config{
		Common: r.servers(r.TempDir(), anyPort), Domain: name, Targets: []rackvane.Target{{Address: node.gnmi}},
	}))
}

func (r rig) controller(address string, below ...role) (controller role, netconf string) {
	cfg := collector.Config{Common: r.servers(r.TempDir(), address)}
	cfg.NETCONF.Listen, cfg.Users[0].Password = anyPort, "secret"
	for i, domain := range below {
		cfg.Domains = append(cfg.Domains, rackvane.Domain{Name: fmt.Sprint("d", i), Target: rackvane.Target{Address: domain.gnmi}})
	}

	c, err := collector.NewController(cfg)
	return r.start(c, err), c.Addr("netconf")
}

// shows waits until a server has the NICs of a summary, each with its services.
func (r rig) shows(server *southbound.Client, want string) (s *mib.Snapshot) {
	r.Helper()
	testenv.Eventually(r, func() (err error) {
		s, err = server.Fetch(r.Context(), southbound.Query{Tables: yang.TableFor[*yang.QpCacheNic]().Module.Tables})
		var got []string
		for nic := range mib.All[*yang.QpCacheNic](s) {
			if mib.Get(s, &yang.QpCacheService{Node: nic.Node, Nic: nic.Name, Name: new("storage")}) != nil {
				got = append(got, fmt.Sprint(nic.GetDomain(), " ", nic.GetThreshold(), " stale=", nic.GetStale()))
			}
		}
		if err == nil && strings.Join(got, ", ") != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
	return s
}

func TestControllerServesItsDomainsAndPassesAPolicyDown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east, west := r.domain("east", chassisID), r.domain("west", "02:00:00:00:00:02")
	lower, _ := r.controller(anyPort, west)
	top, address := r.controller(anyPort, east, lower)
	netconf := r.client(rackvane.Target{Address: address, Protocol: "netconf", Username: "operator", Password: "secret", HostKey: "accept-new"})
	snmp := r.client(rackvane.Target{Address: top.snmp, Protocol: "snmp", Community: community})
	r.shows(top.Client, "east 10000 stale=false, west 10000 stale=false")

	// What a domain has of its own stays, and is not shown as everybody's.
	r.set(east, &yang.QpCachePolicy{Protected: new("lock")})
	threshold := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.QpCachePolicy{Threshold: new(uint32(777))})}}
	override := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.QpCacheOverride{Node: new("gpu-west"), Threshold: new(uint32(888))})}}
	if err := errors.Join(top.Edit(t.Context(), threshold), netconf.Edit(t.Context(), override)); err != nil {
		t.Fatal(err)
	}

	for _, server := range []*southbound.Client{top.Client, netconf, snmp} {
		s := r.shows(server, "east 777 stale=false, west 888 stale=false")
		if policy := mib.Get(s, &yang.QpCachePolicy{}); policy.GetThreshold() != 777 || policy.Protected != nil {
			t.Errorf("the controller shows %+v", policy)
		}
	}
	if got := mib.Get(r.shows(east.Client, " 777 stale=false"), &yang.QpCachePolicy{}); got.GetProtected() != "lock" {
		t.Errorf("east protects %q", got.GetProtected())
	}

	bad := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.QpCachePolicy{Protected: new("[")})}}
	if err := top.Edit(t.Context(), bad); !errors.Is(err, mib.ErrInvalid) {
		t.Errorf("a bad pattern gave %v", err)
	}

	east.stop()
	r.shows(top.Client, "east 777 stale=true, west 888 stale=false")
	removal := mib.Edit{Ops: []mib.Op{mib.Remove.Op(&yang.QpCacheOverride{Node: new("gpu-west")})}}
	if err := top.Edit(t.Context(), removal); err == nil || !strings.Contains(err.Error(), "only some domains took the change: "+east.gnmi) {
		t.Errorf("with a domain away: %v", err)
	}
	r.shows(top.Client, "east 777 stale=true, west 777 stale=false")
}

func TestNothingGoesRoundALoopOfControllers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east, west := r.domain("east", chassisID), r.domain("west", "02:00:00:00:00:02")
	a, _ := r.controller(testenv.FreeAddress(t), east)
	b, _ := r.controller(anyPort, west, a)
	a.stop()
	a, _ = r.controller(a.gnmi, east, b)
	r.shows(a.Client, "east 10000 stale=false, west 10000 stale=false")
	r.shows(b.Client, "east 10000 stale=false, west 10000 stale=false")

	threshold := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.QpCachePolicy{Threshold: new(uint32(777))})}}
	if err := a.Edit(t.Context(), threshold); err == nil || !strings.Contains(err.Error(), "make the change there too") {
		t.Errorf("got %v", err)
	}
	r.shows(b.Client, "east 777 stale=false, west 10000 stale=false")

	east.stop()
	r.shows(a.Client, "east 777 stale=true, west 10000 stale=false")
	r.shows(b.Client, "east 777 stale=true, west 10000 stale=false")
}
