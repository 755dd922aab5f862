package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// says waits until a command exits with a status, and prints all the words.
func (p *process) says(line string, status int, words ...string) {
	p.Helper()
	args := append(strings.Fields(line), p.clientFlags()...)
	if line == "doctor" {
		args = []string{line, "--config", p.path(".yaml")}
	}
	testenv.Eventually(p, func() error {
		printed, got := p.outcome(args...)
		if got != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(printed, word) }) {
			return fmt.Errorf("%s on %s: want status %d and %q, got %d:\n%s", line, p.name, status, words, got, printed)
		}
		return nil
	})
}

func (r *rig) controller(members ...*process) *process {
	settings := fmt.Sprintf("domains: [{name: east, server-name: collector, addresses: %s}]", addresses(members, "%q"))
	return (&process{rig: r, role: "controller", name: "controller", identity: "admin", listen: r.host + ":0", settings: settings}).launch()
}

func overriding(node string) *yang.QpCacheOverride {
	return &yang.QpCacheOverride{Node: &node, Threshold: new(uint32(5))}
}

// overrides demands that the running configuration has rows for exactly these nodes.
func overrides(nodes ...string) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		var got []string
		for row := range mib.All[*yang.QpCacheOverride](s) {
			got = append(got, row.GetNode())
		}
		slices.Sort(got)
		if !slices.Equal(got, nodes) {
			return fmt.Errorf("the overrides are %q, want %q", got, nodes)
		}
		return nil
	}
}

func lost(parts string) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		if loss := mib.Get(s, &yang.ClusterLocal{}).GetLoss(); !strings.Contains(loss, "changes to "+parts+",") {
			return fmt.Errorf("the loss is %q, want that of %s", loss, parts)
		}
		return nil
	}
}

func TestAPoolThatIsNotKnownIsNotEmpty(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	m := r.cluster(1)[0]
	m.must(request("a", 1))
	m.await(holding("a"))
	backup := m.path(".backup")
	m.ask("pool backup " + backup)
	good, _ := os.ReadFile(backup)

	r.etcd[0].Kill()
	m.says("pool list", 0, "active", "has paused", "quorum")
	m.end(syscall.SIGKILL)
	m.start()
	controller := r.controller(m)
	for _, p := range []*process{m, controller} {
		for _, line := range []string{"list", "release --id a", "drain acc0", "allocate --id b --host n1 --kind ai"} {
			p.says("pool "+line, 1, "quorum")
		}
		p.says("check health", 2, "pool-stalled: east", "quorum")
		if err := p.edit(release("a")); !errors.Is(err, mib.ErrUnavailable) {
			t.Errorf("a release over gNMI on %s: %v", p.name, err)
		}
	}
	m.says("pool audit", 1, "is not known")
	m.says("pool backup "+backup, 1, "is not known")
	if kept, _ := os.ReadFile(backup); string(kept) != string(good) {
		t.Errorf("the backup is now %s", kept)
	}

	r.etcd[0].Restart()
	controller.says("pool release --id a", 0, "is released")
	controller.says("check health", 0)
}

func TestAControllerReadsTheMemberThatKnowsThePool(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	lonely := r.plan("lonely")
	lonely.settings = "domain: east\netcd: {endpoints: [http://" + r.host + ":1]}"
	m := r.cluster(1)[0]
	m.must(request("a", 1))
	m.end(syscall.SIGTERM)

	controller := r.controller(lonely.launch(), m)
	controller.says("pool list", 1, "is not known")
	m.start()
	controller.await(holding("a"))

	t.Log("what it last knew stays, as stale")
	m.end(syscall.SIGKILL)
	controller.says("pool list", 0, "stale", "is not known", "Free entities: 0 of 3")
}

func TestRunningMembersPutBackWhatEtcdHasLost(t *testing.T) {
	for _, fault := range []string{"empty", "rolled back"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, loopback(), 2).withEtcd(1)
			members := r.cluster(2)
			members[0].must(request("ended", 1))
			members[0].must(mib.Merge.Op(overriding("removed")))
			members[0].await(holding("ended"))
			comeBack := r.etcd[0].Empty
			if fault == "rolled back" {
				comeBack = r.etcd[0].Save()
			}

			r.agents = append(r.agents, r.agent(2))
			members[1].must(adding(r.agents[2]), mib.Remove.Op(overriding("removed")), mib.Merge.Op(overriding("kept")))
			members[1].must(request("a", 1), release("ended"))
			members[1].must(mib.Overwrite.Op(&yang.PoolQuota{Host: new("n1"), Kind: yang.PoolKindAi, Limit: new(uint32(2))}))
			whole := func(s *mib.Snapshot) error { return errors.Join(holding("a")(s), overrides("kept")(s), r.whole(s)) }
			for _, m := range members {
				m.await(whole)
			}

			comeBack()
			for _, m := range members {
				m.await(lost("the ledger and the configuration"))
				m.says("check health", 1, "data was lost")
				m.says("cluster show", 0, "Data was lost")
			}
			members[0].says("doctor", 0, "empty or rolled back")
			members[0].must(request("b", 1))
			for _, m := range members {
				m.await(holding("a", "b"))
			}

			t.Log("a new member finds all of it in etcd")
			heir := r.plan("heir")
			heir.settings = strings.Replace(heir.settings, fmt.Sprintf(", {address: %q}", r.agents[2].address), "", 1)
			for _, m := range members {
				m.end(syscall.SIGTERM)
			}
			r.settled(heir.launch())
			heir.await(holding("a", "b"))
			heir.await(overrides("kept"))
			heir.says("pool allocate --id c --host n1 --kind ai", 1, "quota")
		})
	}
}

func TestStoppedMembersSeeWhatEtcdHasLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	m := r.cluster(1)[0]
	m.must(mib.Merge.Op(overriding("early")))
	rollBack := r.etcd[0].Save()
	m.must(mib.Merge.Op(overriding("late")))
	m.must(request("a", 1))
	m.await(holding("a"))
	backup := m.path(".backup")
	m.ask("pool backup " + backup)

	m.end(syscall.SIGTERM)
	rollBack()
	m.start()
	m.await(lost("the ledger and the configuration"))
	r.settled(m)
	m.await(overrides("early", "late"))
	m.await(holding("a")) // Adopted.
	m.says("pool backup "+backup, 1, "knows more")

	t.Log("edits that were made in an empty etcd meanwhile stay too")
	m.end(syscall.SIGTERM)
	r.etcd[0].Empty()
	newcomer := r.plan("newcomer").launch()
	for _, node := range []string{"x", "y", "z"} {
		newcomer.must(mib.Merge.Op(overriding(node)))
	}
	m.start()
	for _, p := range []*process{m, newcomer} {
		p.await(overrides("early", "late", "x", "y", "z"))
		p.await(holding("a"))
	}

	t.Log("a member that was merely away brings back no row")
	m.end(syscall.SIGTERM)
	newcomer.must(mib.Remove.Op(overriding("late")))
	m.start()
	m.await(overrides("early", "x", "y", "z"))

	t.Log("nor does it stand alone on an empty ledger")
	m.end(syscall.SIGTERM)
	m.settings = strings.Replace(m.settings, r.etcdSettings(), "", 1)
	m.configure()
	r.wantError(second(r.command("collector", "--config", m.path(".yaml"))), "etcd.endpoints is not set")
}

func TestEtcdsAlarmShowsBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	members := r.cluster(2)
	controller := r.controller(members...)
	members[0].must(request("a", 1))
	members[1].await(holding("a"))
	client := r.etcd[0].Client(rackvane.TLS{})
	alarm := func(action pb.AlarmRequest_AlarmAction) {
		request := &pb.AlarmRequest{Action: action, MemberID: 1, Alarm: pb.AlarmType_NOSPACE}
		if _, err := clientv3.RetryMaintenanceClient(client, client.ActiveConnection()).Alarm(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}

	alarm(pb.AlarmRequest_ACTIVATE)
	for _, m := range members {
		m.says("check health", 2, "pool-stalled: east", "alarm disarm")
		m.says("cluster show", 0, "Writes are refused", "alarm disarm")
		m.says("pool list", 0, "active", "has paused")
	}
	members[0].says("doctor", 1, "alarm disarm")
	controller.says("check health", 2, "alarm disarm")
	members[1].end(syscall.SIGTERM)
	members[1].start() // It gets no lease.
	members[1].says("cluster show", 0, "alarm disarm")

	alarm(pb.AlarmRequest_DEACTIVATE)
	controller.must(request("b", 1))
	for _, m := range members {
		m.says("check health", 0)
	}
}

func TestALoginOutlastsEachRestartOfEtcd(t *testing.T) {
	t.Parallel()
	r := newRig(t, loopback(), 2).withEtcd(1)
	server, ctx := r.etcd[0], t.Context()
	root := server.Client(rackvane.TLS{})
	if err := errors.Join(
		second(root.RoleAdd(ctx, "root")), second(root.UserAdd(ctx, "root", "example")), second(root.UserGrantRole(ctx, "root", "root")),
		second(root.AuthEnable(ctx)),
	); err != nil {
		t.Fatal(err)
	}
	rollBack := server.Save()
	m := r.plan("m")
	m.settings = strings.Replace(m.settings, "etcd: {", "etcd: {username: root, password: example, ", 1)
	r.settled(m.launch())

	for _, comeBack := range []func(){server.Restart, server.Restart, server.Restart, rollBack} {
		server.Kill()
		m.await(refusing("quorum"))
		comeBack()
		m.must(request("a", 1))
		m.await(holding("a"))
		m.must(release("a"))
		m.await(holding())
	}
	m.says("doctor", 0, "takes this domain's writes")
}
