package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A call is a step of a history, with its outcome.
type call struct {
	verb, id string
	entity   string // allocate: what the device granted.
	exists   bool   // look: whether the ledger has the request.
}

// poolModel is a pool as a single copy would be: a map from requests to entities.
var poolModel = porcupine.Model{
	Init:  func() any { return map[string]string{} },
	Equal: func(a, b any) bool { return maps.Equal(a.(map[string]string), b.(map[string]string)) },
	Step: func(state, input, _ any) (bool, any) {
		held, c := maps.Clone(state.(map[string]string)), input.(call)
		_, exists := held[c.id]
		switch c.verb {
		case "allocate":
			free := !slices.Contains(slices.Collect(maps.Values(held)), c.entity)
			held[c.id] = c.entity
			return free && !exists, held
		case "release":
			delete(held, c.id)
			return exists, held
		}
		return exists == c.exists, held
	},
}

func TestThePoolModelRefusesWhatMustNotHappen(t *testing.T) {
	for name, calls := range map[string][]call{
		"two holders":  {{verb: "allocate", id: "a", entity: "1"}, {verb: "allocate", id: "b", entity: "1"}},
		"a lost grant": {{verb: "allocate", id: "a", entity: "1"}, {verb: "look", id: "a"}},
		"a stale read": {{verb: "allocate", id: "a", entity: "1"}, {verb: "release", id: "a"}, {verb: "look", id: "a", exists: true}},
	} {
		var history []porcupine.Operation
		for i, c := range calls {
			history = append(history, porcupine.Operation{Input: c, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		if porcupine.CheckOperations(poolModel, history) {
			t.Errorf("%s passes", name)
		}
	}
}

// A workload has more clients than there are entities allocate and release them,
// through any member. A client repeats a write until it knows the outcome.
type workload struct {
	*rig
	members []*process
	began   time.Time
	cycles  atomic.Int64
	ending  atomic.Bool
	clients sync.WaitGroup

	mu      sync.Mutex
	history []porcupine.Operation
	recent  []string
	// doubtful has the requests with an attempt that may yet arrive, and so bring
	// the request back after its release.
	doubtful map[string]bool
}

func (r *rig) startWorkload(members ...*process) *workload {
	w := &workload{rig: r, members: members, began: time.Now(), doubtful: map[string]bool{}}
	ctx, cancel := context.WithCancel(r.Context())
	r.Cleanup(func() { cancel(); w.clients.Wait() })
	for client := range entities + 1 {
		w.clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for n := 0; !w.ending.Load() && ctx.Err() == nil; n++ {
				w.cycle(ctx, random, fmt.Sprintf("c%d-%d", client, n))
			}
		})
	}
	return w
}

func (w *workload) record(began time.Time, c call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, porcupine.Operation{Input: c, Call: int64(began.Sub(w.began)), Return: int64(time.Since(w.began))})
}

func (w *workload) send(ctx context.Context, random *rand.Rand, op mib.Op) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return w.members[random.IntN(len(w.members))].admin.Edit(ctx, mib.Edit{Ops: []mib.Op{op}})
}

// look asks the manager whether it has a request, by one of that ID that cannot be met.
func (w *workload) look(ctx context.Context, random *rand.Rand, id string) (exists, known bool) {
	began, err := time.Now(), w.send(ctx, random, request(id, entities+1))
	exists = errors.Is(err, mib.ErrConflict)
	w.mu.Lock()
	doubtful := w.doubtful[id]
	w.mu.Unlock()
	known = exists || errors.Is(err, mib.ErrExhausted)
	if known && (!exists || !doubtful) {
		w.record(began, call{verb: "look", id: id, exists: exists})
	}
	return exists, known
}

func repeat(ctx context.Context, done func() bool) bool {
	for !done() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(40 * time.Millisecond):
		}
	}
	return true
}

// granted returns the entity that the device itself has given to a request.
func (w *workload) granted(id string) string {
	for e := range mib.All[*yang.PoolEntity](w.agents[0].latest()) {
		if s := grant.StatusOf(e); s.Request == id && s.Phase == grant.Held {
			return e.GetGuid()
		}
	}
	return ""
}

func (w *workload) cycle(ctx context.Context, random *rand.Rand, id string) {
	w.mu.Lock()
	w.recent = append(w.recent, id)
	other := w.recent[max(0, len(w.recent)-2-random.IntN(4))]
	w.mu.Unlock()
	w.look(ctx, random, other)

	began, entity := time.Now(), ""
	if !repeat(ctx, func() bool {
		err := w.send(ctx, random, request(id, 1))
		if err != nil && !errors.Is(err, mib.ErrExhausted) && !errors.Is(err, mib.ErrUnavailable) && !errors.Is(err, mib.ErrInvalid) {
			w.mu.Lock()
			w.doubtful[id] = true
			w.mu.Unlock()
		}
		return err == nil
	}) || !repeat(ctx, func() bool { entity = w.granted(id); return entity != "" }) {
		return
	}
	w.record(began, call{verb: "allocate", id: id, entity: entity})
	repeat(ctx, func() bool { _, known := w.look(ctx, random, id); return known })
	if now := w.granted(id); now != entity && ctx.Err() == nil {
		w.Errorf("%s had %s, and before its release has %q", id, entity, now)
	}

	began = time.Now()
	if repeat(ctx, func() bool {
		if w.send(ctx, random, release(id)) != nil {
			return false
		}
		exists, known := w.look(ctx, random, id)
		return known && !exists
	}) {
		w.record(began, call{verb: "release", id: id})
		w.cycles.Add(1)
	}
}

// progress waits until more requests have been met and released.
func (w *workload) progress() {
	w.Helper()
	want := w.cycles.Load() + 5
	testenv.Eventually(w, func() error {
		if w.cycles.Load() < want {
			return errors.New("allocation stands still")
		}
		return nil
	})
}

func (w *workload) check() {
	w.progress()
	w.ending.Store(true)
	var finished atomic.Bool
	go func() { w.clients.Wait(); finished.Store(true) }()
	testenv.Eventually(w, func() error {
		if !finished.Load() {
			return errors.New("a client is stuck")
		}
		return nil
	})
	if result := porcupine.CheckOperationsTimeout(poolModel, w.history, time.Minute); result != porcupine.Ok {
		w.Errorf("the history is %s: %v", result, w.history)
	}
	w.Logf("%d operations, %d allocations, %d with an attempt of unknown outcome", len(w.history), w.cycles.Load(), len(w.doubtful))
	for id := range w.doubtful {
		w.members[0].must(release(id))
	}
	for _, m := range w.members {
		m.await(holding())
	}
}

const briefly = 1500 * time.Millisecond // How long a fault lasts that nobody reacts to.

func TestHistoriesOnBboltAreLinearizable(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	r := newRig(t, hub, 2)
	east := r.plan("east").launch()
	w := r.startWorkload(east)
	for range 3 {
		w.progress()
		east.end(syscall.SIGKILL)
		east.start()
	}
	for _, agent := range r.agents {
		w.progress()
		heal := east.partition(agent.address)
		time.Sleep(briefly)
		heal()
	}
	w.progress()
	east.signal(syscall.SIGSTOP)
	time.Sleep(2 * briefly) // Clients give up, and their requests arrive late.
	east.signal(syscall.SIGCONT)
	w.check()
}

func TestHistoriesOnEtcdAreLinearizable(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	r := newRig(t, hub, 2).withEtcd(1)
	members := r.cluster(3)
	w := r.startWorkload(members...)
	kill := func(p *process) func() { p.end(syscall.SIGKILL); return p.start }
	for _, fault := range []func(leader *process) (heal func()){
		kill,
		func(leader *process) func() { return kill(except(members, leader)[0]) },
		func(leader *process) func() {
			leader.signal(syscall.SIGSTOP)
			r.settled(except(members, leader)...)
			return func() { leader.signal(syscall.SIGCONT) }
		},
		func(leader *process) func() {
			heal := leader.partition(r.etcd[0].URL)
			r.settled(except(members, leader)...)
			return heal
		},
		func(leader *process) func() {
			heal := leader.partition(append(r.agentAddresses(), hostsOf(except(members, leader))...)...)
			time.Sleep(briefly)
			heal()
			return func() {}
		},
		func(*process) func() { r.etcd[0].Kill(); r.etcd[0].Restart(); return func() {} },
	} {
		w.progress()
		heal := fault(r.settled(members...))
		w.progress()
		heal()
	}
	w.check()
}
