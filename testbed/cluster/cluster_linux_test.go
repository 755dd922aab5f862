package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane/internal/testenv/etcd"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func adding(agent *process) mib.Op {
	return mib.Merge.Op(&yang.TopologyAddedTarget{Address: new(agent.address), Protocol: yang.TargetProtocolGnmi})
}

func refusing(part string) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		if reason := mib.Get(s, &yang.ClusterLocal{}).GetReason(); !strings.Contains(reason, part) {
			return fmt.Errorf("the reason is %q, want %q", reason, part)
		}
		return nil
	}
}

func TestAnyMemberTakesWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	members := r.cluster(2)
	follower := except(members, r.settled(members...))[0]

	follower.must(request("a", 1))
	if s, err := follower.admin.Fetch(t.Context(), southbound.Query{}); err != nil || mib.Get(s, &yang.PoolRequest{Id: new("a")}) == nil {
		t.Errorf("a write does not show at once where it was made: %v", err)
	}
	follower.ask("pool allocate --id b --host n1 --kind ai")
	if audit := follower.ask("pool audit --id b"); !strings.Contains(audit, " admin ") {
		t.Errorf("the audit trail does not name the user:\n%s", audit)
	}
	if err := follower.edit(request("c", 2)); !errors.Is(err, mib.ErrExhausted) {
		t.Errorf("too many: %v", err)
	}
	for _, user := range []string{"reader", "collector"} {
		if err := follower.dial(user).Edit(t.Context(), mib.Edit{Ops: []mib.Op{release("a")}}); !errors.Is(err, mib.ErrDenied) {
			t.Errorf("%s: %v", user, err)
		}
	}
	if shown := follower.ask("cluster show"); strings.Count(shown, "leader") != 1 || strings.Count(shown, "follower") != 1 {
		t.Errorf("cluster show:\n%s", shown)
	}

	// The running configuration is the cluster's, and only the leader pushes it.
	r.agents = append(r.agents, r.agent(2))
	follower.must(adding(r.agents[2]), mib.Merge.Op(&yang.QpCachePolicy{Threshold: new(uint32(777))}))
	r.current(members...)
	r.agents[1].await(func(s *mib.Snapshot) error {
		if got := mib.Get(s, &yang.QpCachePolicy{}).GetThreshold(); got != 777 {
			return fmt.Errorf("the threshold is %d", got)
		}
		return nil
	})

	// A member with no targets of its own answers for all, and then outlives the others.
	late := r.plan("late")
	late.settings = "domain: east\n" + r.etcdSettings()
	r.settled(append(members, late.launch())...)
	late.await(holding("a", "b"))
	for _, m := range members {
		m.end(syscall.SIGTERM)
	}
	late.await(func(s *mib.Snapshot) error {
		var states []string
		for node := range mib.All[*yang.TopologyNode](s) {
			states = append(states, fmt.Sprint(node.GetName(), " ", node.GetStale()))
		}
		if got := strings.Join(states, ", "); got != "n0 true, n1 true, n2 false" {
			return fmt.Errorf("stale: %s", got)
		}
		return nil
	})
}

func TestWithoutAQuorumReadingGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 3).withEtcd(3)
	members := r.cluster(2)
	r.agents = append(r.agents, r.agent(3))
	members[1].must(adding(r.agents[3]))
	members[0].await(func(s *mib.Snapshot) error {
		if s.Len(yang.TableFor[*yang.TopologyAddedTarget]()) == 0 {
			return errors.New("no added target")
		}
		return nil
	})
	r.etcd[0].Kill()
	members[1].must(request("a", 1))
	for _, m := range members {
		m.await(holding("a"))
	}

	r.etcd[1].Kill()
	for _, m := range members {
		m.await(refusing("quorum"))
	}
	for _, m := range members {
		for _, op := range []mib.Op{request("b", 1), mib.Merge.Op(&yang.QpCachePolicy{Threshold: new(uint32(5))})} {
			if err := m.edit(op); !errors.Is(err, mib.ErrUnavailable) || !strings.Contains(err.Error(), "quorum") {
				t.Errorf("%s, %s: %v", m.name, op.Table.Path(), err)
			}
		}
	}
	r.current(members...)
	members[0].end(syscall.SIGKILL)
	r.current(members[1])
	members[1].await(holding("a"))

	members[0].start() // It knows the added target from its own copy.
	members[0].await(func(s *mib.Snapshot) error {
		if nodes := s.Len(yang.TableFor[*yang.TopologyNode]()); nodes != len(r.agents) || mib.Get(s, &yang.PoolLocal{}).GetReason() == "" {
			return fmt.Errorf("%d nodes, and a pool that does not say why it is empty", nodes)
		}
		return nil
	})
	r.etcd[0].Restart()
	r.settled(members...)
	members[0].must(request("c", 1))
	members[1].await(holding("a", "c"))
}

func TestEtcdWithTLSAndUsers(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2)
	issue := fixture.Certificates(t) // Another authority than the collectors'.
	server, identity, ctx := etcd.Start(t, r.host, 1, issue("etcd", r.host))[0], issue("member"), t.Context()
	root := server.Client(issue("root"))
	for _, err := range []error{
		second(root.RoleAdd(ctx, "root")), second(root.UserAdd(ctx, "root", "example")), second(root.UserGrantRole(ctx, "root", "root")),
		second(root.RoleAdd(ctx, "east")), second(root.UserAdd(ctx, "east", "example")), second(root.UserGrantRole(ctx, "east", "east")),
		second(root.RoleGrantPermission(ctx, "east", "/rackvane/east/", "/rackvane/east0", clientv3.PermissionType(clientv3.PermReadWrite))),
		second(root.AuthEnable(ctx)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	member := func(name, settings string) *process {
		p := r.plan(name)
		p.settings += fmt.Sprintf("etcd: {endpoints: [%s], %s}", server.URL, settings)
		return p.launch()
	}
	tls := fmt.Sprintf("tls: {cert: %s, key: %s, ca: %s}, ", identity.Cert, identity.Key, identity.CA)
	good := member("good", tls+"username: east, password: example")
	for want, p := range map[string]*process{
		"check etcd.username":  member("password", tls+"username: east, password: mistaken"),
		"readwrite on":         member("prefix", tls+"username: east, password: example, prefix: /other"),
		"by unknown authority": member("authority", ""),
	} {
		p.await(refusing(want))
		if strings.Contains(p.log(), "mistaken") {
			t.Error("a password is in the log")
		}
	}
	r.settled(good)
	good.must(request("a", 1))
	good.await(holding("a"))
}

func second[T any](_ T, err error) error { return err }

func TestALedgerMovesToEtcdAndIsRestoredThere(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2)
	east := r.plan("east").launch()
	r.agents = append(r.agents, r.agent(2))
	east.must(adding(r.agents[2]))
	east.await(r.whole)
	east.must(request("a", 1))
	east.await(holding("a"))
	epoch, audit := mib.Get(east.latest(), &yang.PoolLocal{}).GetEpoch(), east.ask("pool audit")

	migrate := []string{"cluster", "migrate", "--config", east.path(".yaml")}
	r.wantError(second(r.command(migrate...)), "etcd.endpoints is not set")
	east.settings += r.withEtcd(1).etcdSettings()
	east.configure()
	r.wantError(second(r.command(migrate...)), "stop the process")
	east.end(syscall.SIGTERM)
	r.wantError(second(r.command("collector", "--config", east.path(".yaml"))), "rackvane cluster migrate")
	early := r.plan("early").launch()
	early.await(holding("a")) // It has adopted the grant into a ledger of its own.
	r.wantError(second(r.command(migrate...)), "has a running member")
	early.end(syscall.SIGTERM)
	r.wantError(second(r.command(migrate...)), "already has other records")

	east.settings = strings.Replace(east.settings, "etcd: {", "etcd: {prefix: /again, ", 1)
	east.configure()
	if _, err := r.command(migrate...); err != nil {
		t.Fatal(err)
	}
	r.wantError(second(r.command(migrate...)), "moved already")
	east.start()
	r.settled(east)
	east.must(request("b", 1))
	east.await(holding("a", "b"))
	if got := mib.Get(r.agents[0].latest(), &yang.PoolLocal{}).GetEpoch(); got <= epoch {
		t.Errorf("the device has epoch %d, and had %d", got, epoch)
	}
	if got := east.ask("pool audit"); len(strings.Fields(got)) <= len(strings.Fields(audit)) || !strings.Contains(got, "admin") {
		t.Errorf("the audit trail was\n%s\nand is\n%s", audit, got)
	}

	east.ask("pool backup " + east.path(".backup"))
	east.must(mib.Overwrite.Op(&yang.PoolQuota{Host: new("n1"), Kind: yang.PoolKindAi, Limit: new(uint32(2))}))
	east.end(syscall.SIGTERM)
	if _, err := r.command("pool", "restore", east.path(".backup"), "--config", east.path(".yaml")); err != nil {
		t.Fatal(err)
	}
	east.start()
	r.settled(east)
	east.must(request("c", 1)) // The quota is gone.
	east.await(holding("a", "b", "c"))
}
