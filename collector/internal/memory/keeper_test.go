package memory

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/testenv/etcd"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A member is a memory and its keeper, with no map.
type member struct {
	*Keeper
	t      *testing.T
	etcd   *clientv3.Client
	leads  bool
	served mib.Store
}

func (m *member) Leading() bool { return m.leads }

func (m *member) Fabric() (ledger.Etcd, clientv3.Watcher, error) {
	return ledger.Etcd{KV: m.etcd, Prefix: "/fabric/"}, m.etcd, nil
}

func (*member) TellerOf(string) string { return "" }
func (*member) Retracted(string) bool  { return false }
func (*member) Reconsider(string)      {}

func newMember(t *testing.T, client *clientv3.Client, path string) *member {
	m, kept := &member{t: t, etcd: client}, new(mib.Store)
	memory := New(false, m, time.Now())
	memory.Configure(Config{ForgetAfter: time.Hour, RememberFor: time.Hour, Clustered: true})

	with := func(use func(*Memory)) {
		m.served.Update(func(txn *mib.Txn) {
			memory.Begin(txn, time.Now())
			use(memory)
			memory.Follow()
		})
		kept.Publish(mib.Self, memory.Kept())
	}

	var err error
	if m.Keeper, err = OpenKeeper(path, Env{With: with, Kept: kept, Cluster: m, Log: slog.New(slog.DiscardHandler)}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// expect takes a round with etcd and one with the file, and counts the hosts.
func (m *member) expect(hosts int) {
	m.t.Helper()
	for range 2 {
		if err := m.sync(m.t.Context()); err != nil {
			m.t.Fatal(err)
		}
	}
	if got := m.served.Snapshot(mib.Self).Len(yang.TableFor[*yang.TopologyBuiltNode]()); got != hosts {
		m.t.Fatalf("got %d hosts, want %d", got, hosts)
	}
}

func (m *member) forget(id string) {
	m.t.Helper()
	if err := m.Change(m.t.Context(), func(memory *Memory) { memory.dismiss(memory.nodes[id]) }); err != nil {
		m.t.Fatal(err)
	}
}

func TestMembersShareOneMemoryThroughEtcd(t *testing.T) {
	const hosts = 1000 // More operations, and more bytes, than etcd takes at once.
	server, dir := etcd.Start(t, "127.0.0.1", 1, rackvane.TLS{})[0], t.TempDir()
	client := server.Client(rackvane.TLS{})
	start := func(name string) *member { return newMember(t, client, filepath.Join(dir, name)) }
	revision := func() int64 {
		answer, err := client.Get(t.Context(), "/")
		if err != nil {
			t.Fatal(err)
		}
		return answer.Header.Revision
	}

	txn, long := new(mib.Snapshot).Begin(), new(strings.Repeat("<", yang.MaxText))
	txn.Put(&yang.TopologyMemory{Surveyed: new(true)})
	for i := range hosts {
		id := new(fmt.Sprint("gpu", i))
		txn.Put(&yang.TopologyBuiltNode{Id: id, Name: id, Source: yang.NodeSourceNeighbor, State: yang.ComputeStateServing, Description: long})
	}

	leader, follower, absent := start("a"), start("b"), start("c")
	leader.leads = true
	follower.expect(0)
	leader.adopt(mib.Delta{After: txn.Snapshot()})
	for _, m := range []*member{leader, follower, absent} {
		m.expect(hosts)
	}
	_ = absent.Close()

	t.Log("nothing is written unless something changes, and then once")
	before := revision()
	leader.expect(hosts)
	follower.forget("gpu1")
	leader.expect(hosts - 1)
	follower.expect(hosts - 1)
	if writes := revision() - before; writes != 1 {
		t.Errorf("%d writes", writes)
	}

	t.Log("a member catches up after a compaction, and one that was away brings nothing back")
	leader.forget("gpu2")
	leader.forget("gpu3")
	if _, err := client.Compact(t.Context(), revision()); err != nil {
		t.Fatal(err)
	}
	follower.expect(hosts - 3)
	start("c").expect(hosts - 3)

	t.Log("the leader puts back what etcd has lost")
	if _, err := client.Delete(t.Context(), "/fabric/", clientv3.WithPrefix()); err != nil {
		t.Fatal(err)
	}
	follower.expect(hosts - 3)
	leader.expect(hosts - 3)
	follower.expect(hosts - 3)
	start("d").expect(hosts - 3)

	t.Log("a follower waits for the end of a write, which the next leader brings about")
	store, _, _ := leader.Fabric()
	half := map[string][]byte{"built-node/gpu4": nil, unfinishedKey: []byte("true")}
	if err := store.Commit(t.Context(), ledger.Batch{From: leader.common.edition, To: leader.common.edition + 1, Records: half}); err != nil {
		t.Fatal(err)
	}
	follower.expect(hosts - 3)
	leader.expect(hosts - 4)
	follower.expect(hosts - 4)
}

func TestALaterFormatIsRefused(t *testing.T) {
	for want, records := range map[string]map[string][]byte{
		"format version": {versionKey: []byte("2")},
		"unreadable":     {"built-thing/a": []byte("{}")},
		"unknown leaf":   {"built-node/a": []byte(`{"id": "a", "colour": "red"}`)},
	} {
		if _, err := decode(nil, records); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
