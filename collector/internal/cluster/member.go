// Package cluster makes several collectors serve one domain.
//
// etcd says who the members are, and holds the ledger and the running
// configuration; the member with the oldest lease leads. Everything else travels
// between the members themselves, so reading needs no quorum: each reads a share
// of the targets, and follows the others' shares and the leader's pool.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// tick is the pace of time-outs, of retries and of /cluster.
	tick = 100 * time.Millisecond
	// writeTimeout is how long a write waits for a leader, or for etcd.
	writeTimeout = 5 * time.Second
)

var errNotYet = errors.New("this member has not reached etcd yet")

// A Pool is the manager that the leader runs.
type Pool interface {
	mib.Editor
	Run(context.Context, ledger.Ledger) error
}

// Env is what a Member takes from its collector.
type Env struct {
	Domain string
	TLS    rackvane.TLS
	// Served is the collector's own store, and Running its copy of the configuration.
	Served  *mib.Store
	Running *running.Config
	// MemoFile is where the member notes what it has seen in etcd.
	MemoFile string
	Log      *slog.Logger
}

// A Member is one collector's part in a cluster.
type Member struct {
	site    *Site
	env     Env
	share   *Share
	pool    Pool
	keyring *auth.Keyring
	token   string // Proves to the others that a call comes from here.
	address string

	etcd     atomic.Pointer[clientv3.Client] // Nil until Run.
	memo     *memo
	standing atomic.Pointer[standing]
	changed  signal // Fires for a new standing.
	marks    atomic.Uint64
	marked   signal // Fires for a new mark, here or from a link.
	config   configuration

	mu    sync.Mutex
	links map[string]*link

	leading sync.Mutex // Orders the start of a term and the mirror's writes.
	term    atomic.Pointer[term]
	mirror  mirror
}

// New returns a member that has not joined yet. Manage and Bind come before Run.
func New(site *Site, share *Share, env Env) (_ *Member, err error) {
	m := &Member{site: site, env: env, share: share, token: rand.Text(), keyring: new(auth.Keyring), links: map[string]*link{}}
	m.standing.Store(&standing{failure: errNotYet, heard: time.Now()})
	m.config = configuration{member: m, turn: make(chan struct{}, 1), outdated: make(chan struct{}, 1)}
	if m.memo, err = openMemo(env.MemoFile, site.prefix, env.Running.Snapshot(), env.Log); err != nil {
		return nil, err
	}
	return m, m.Reload(site.cfg, env.TLS)
}

// Reload puts new certificates in force.
func (m *Member) Reload(cfg rackvane.Etcd, own rackvane.TLS) error {
	if own.Cert == "" || own.CA == "" {
		return errNoIdentity
	}
	return errors.Join(m.keyring.Reload(own, nil), m.site.reload(cfg, own))
}

// Manage names the pool's manager. Its tables are then written through Edit.
func (m *Member) Manage(pool Pool) { m.pool = pool }

// Configuration returns the editor of the running configuration.
func (m *Member) Configuration() running.Editor { return &m.config }

// Bind takes the address to which the gNMI server is bound.
func (m *Member) Bind(bound string) (err error) {
	if m.address, err = m.site.advertised(bound); err == nil {
		m.share.begin(m.address)
		m.publishStatus()
	}
	return err
}

// Run takes part in the cluster until ctx ends. No failure of etcd or of another
// member ends it.
func (m *Member) Run(ctx context.Context) error {
	var tasks sync.WaitGroup
	for _, task := range []func(context.Context){m.attend, m.keepLinks, m.lead, m.config.follow, m.memo.keep, m.report, m.share.run} {
		tasks.Go(func() { task(ctx) })
	}
	tasks.Wait()

	m.memo.store() // With what the tasks noted as they ended.
	return nil
}

func (m *Member) report(ctx context.Context) {
	for pause(ctx, tick, nil) {
		m.publishStatus()
	}
}

func (m *Member) publishStatus() {
	s, counts := m.standing.Load(), m.share.counts()
	local := &yang.ClusterLocal{Address: &m.address, Loss: phrase(s.losses.news(time.Now()))}
	if s.failure == nil {
		local.Leader = &s.members[0].Address
	}
	members := []*yang.ClusterMember{{Address: &m.address, Reachable: new(true), Targets: new(counts[m.address])}}
	var trouble error
	for _, l := range m.allLinks() {
		conn, failure := l.state()
		members = append(members, &yang.ClusterMember{
			Address: &l.Address, Reachable: new(conn != nil), Targets: new(counts[l.Address]), Reason: phrase(failure),
		})
		if l.Address == local.GetLeader() {
			trouble = failure
		}
	}
	m.explainPool(cmp.Or(s.failure, trouble))

	m.env.Served.Update(func(txn *mib.Txn) {
		local.Reason = cmp.Or(phrase(s.failure), mib.Get(txn.Snapshot(), &yang.PoolLocal{}).Reason)
		txn.Put(local)
		mib.Replace(txn, members)
	})
}

func phrase(err error) *string {
	if err == nil {
		return nil
	}
	return new(text.Truncate(text.Clean(err.Error()), yang.MaxText))
}

// A signal wakes all who wait for it. Take wait before looking at what it guards.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// pause waits for a time or to be woken, and reports whether ctx still lasts.
func pause(ctx context.Context, longest time.Duration, woken <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-woken:
	case <-time.After(longest):
	}
	return ctx.Err() == nil
}
