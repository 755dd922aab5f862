package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// protocolVersion is that of a member's record, and of what members send each other.
const protocolVersion = 1

// A record is a member as etcd has it, under the member's lease.
type record struct {
	Version    int    `json:"version"`
	ServerName string `json:"server-name,omitempty"`
	// Digest is that of the member's token.
	Digest string `json:"digest"`

	Address  string `json:"-"`
	lease    clientv3.LeaseID
	revision int64 // When it joined. As a leader's term, it only rises.
}

func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// A standing is what a member last learnt from etcd. It is never changed.
type standing struct {
	// members has the leader first. It outlasts a failure.
	members []record
	// failure says why this member is not one of them, or cannot know.
	failure error
	heard   time.Time // When it last knew.
	losses  losses
	// settled is false until etcd has answered or failed once.
	settled bool
}

// termOf returns the term in which the member at an address leads, or 0.
func (s *standing) termOf(address string) int64 {
	if s.failure != nil || s.members[0].Address != address {
		return 0
	}
	return s.members[0].revision
}

var errAddressTaken = errors.New("unless that is this member's predecessor, whose lease ends soon, give each its own etcd.advertise")

// An attendance keeps one member's lease and record alive.
type attendance struct {
	*Member
	lease    clientv3.LeaseID
	renewed  time.Time
	useful   time.Time // When useless last had no cause.
	version  int64     // The revision of the running configuration that was last seen.
	losses   losses
	news     chan struct{}
	watching sync.WaitGroup
}

// attend asks etcd six times a lease. Watches only hasten that, so one that hangs
// on a lost connection delays nothing for long.
func (m *Member) attend(ctx context.Context) {
	a := &attendance{Member: m, news: make(chan struct{}, 1)}
	session, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, hangUp) })() // Time enough to resign.
	for {
		began := time.Now()
		members, err := a.round(ctx, session)
		if ctx.Err() == nil {
			a.conclude(began, members, err)
		}
		if !pause(ctx, m.site.cfg.Lease/6-time.Since(began), a.news) {
			break
		}
	}

	a.watching.Wait()
	if etcd := m.etcd.Load(); etcd != nil {
		_, _ = etcd.Revoke(session, a.lease) // Otherwise it runs out.
		_ = etcd.Close()
	}
}

func (a *attendance) round(ctx, session context.Context) (_ []record, err error) {
	etcd := a.etcd.Load()
	if etcd == nil {
		if etcd, err = a.site.connect(session); err != nil {
			return nil, err
		}
		a.etcd.Store(etcd)
		a.startWatching(ctx, a.site.membersKey(), a.site.running(etcd).HeaderKey())
	}
	if t := a.term.Load(); t != nil {
		a.memo.noteLedger(max(a.memo.recall().LedgerRevision, t.floor.Load()))
	}

	// A third of the lease leaves time to try two other endpoints.
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), a.site.cfg.Lease/3)
	defer cancel()
	if err := a.renew(ctx, etcd); err != nil {
		return nil, err
	}
	members, err := a.read(ctx, etcd)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(members, func(r record) bool { return r.Address == a.address })
	if i < 0 {
		return a.register(ctx, etcd)
	} else if members[i].Digest != digest(a.token) {
		return members, fmt.Errorf("another process is the member at %s; %w", a.address, errAddressTaken)
	}
	return members, nil
}

// startWatching starts watches that outlast the round.
func (a *attendance) startWatching(ctx context.Context, keys ...string) {
	for _, key := range keys {
		a.watching.Go(func() { a.watch(ctx, key) })
	}
}

func (a *attendance) watch(ctx context.Context, prefix string) {
	for ok := true; ok; ok = pause(ctx, time.Second, nil) {
		for range a.etcd.Load().Watch(ctx, prefix, clientv3.WithPrefix()) {
			wake(a.news)
		}
	}
}

func (a *attendance) renew(ctx context.Context, etcd *clientv3.Client) error {
	if a.useless() {
		a.env.Log.Warn("this leader reaches no target and no other member, and gives way")
		a.evict(ctx, a.address)
	}
	if a.lease != 0 {
		if _, err := etcd.KeepAliveOnce(ctx, a.lease); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		a.lease = 0
		a.stand(a.standing.Load().members, errors.New("this member's lease has ended, and it is joining again; if that recurs, raise etcd.lease"))
	}

	granted, err := etcd.Grant(ctx, int64(a.site.cfg.Lease/time.Second))
	if err == nil {
		a.lease = granted.ID
	}
	return err
}

// useless reports whether this member has led for a whole lease with nothing but
// etcd in reach, so that any other would do at least as well.
func (a *attendance) useless() bool {
	links := a.allLinks()
	if !a.Leading() || len(links) == 0 || a.share.counts()[a.address] > 0 || slices.ContainsFunc(links, (*link).usable) {
		a.useful = time.Now()
	}
	return time.Since(a.useful) > a.site.cfg.Lease
}

// read returns the members, the oldest first.
func (a *attendance) read(ctx context.Context, etcd *clientv3.Client) (members []record, _ error) {
	answer, err := etcd.Txn(ctx).Then(
		clientv3.OpGet(a.site.membersKey(), clientv3.WithPrefix()), a.site.getLosses(),
		clientv3.OpGet(a.site.running(etcd).HeaderKey()), clientv3.OpGet(a.site.ledger(etcd).HeaderKey()),
	).Commit()
	if err != nil {
		return nil, err
	}
	found := func(i int) []*mvccpb.KeyValue { return answer.Responses[i].GetResponseRange().GetKvs() }

	for _, kv := range found(0) {
		address := strings.TrimPrefix(string(kv.Key), a.site.membersKey())
		r := record{Address: memberAddress.Fit(address), lease: clientv3.LeaseID(kv.Lease), revision: kv.CreateRevision}
		if r.lease != 0 { // Anything else is no member, and would lead for ever.
			_ = json.Unmarshal(kv.Value, &r) // Its link reports a record of another version.
			members = append(members, r)
		}
	}
	slices.SortFunc(members, func(a, b record) int { return cmp.Compare(a.revision, b.revision) })

	a.losses = a.site.decodeLosses(found(1))
	if version := revisionOf(found(2)); version != a.version || a.standing.Load().failure != nil {
		a.version = version
		wake(a.config.outdated)
	}
	return members, a.followLedger(ctx, revisionOf(found(3)))
}

// revisionOf returns that of a key's last change, or 0 if it does not exist.
func revisionOf(found []*mvccpb.KeyValue) int64 {
	if len(found) == 0 {
		return 0
	}
	return found[0].ModRevision
}

// followLedger takes the revision of the ledger's last commit. One that has gone
// back ends this member's term, and the next term starts from what is left.
func (a *attendance) followLedger(ctx context.Context, revision int64) error {
	if seen := a.memo.recall(); revision < seen.LedgerRevision {
		if t := a.term.Load(); t != nil {
			t.end()
		}
		if reported := a.losses[ledgerPart]; !reported.After(seen.LedgerTime) {
			if err := a.reportLoss(ctx, ledgerPart); err != nil {
				return err
			}
		}
	}

	a.memo.noteLedger(revision)
	return nil
}

func (a *attendance) register(ctx context.Context, etcd *clientv3.Client) ([]record, error) {
	certificate := a.keyring.ClientTLS("").Certificates[0].Leaf
	value, err := json.Marshal(record{
		Version:    protocolVersion,
		ServerName: serverName(certificate, a.address),
		Digest:     digest(a.token),
	})
	if err != nil {
		return nil, err
	}

	key := a.site.membersKey() + a.address
	vacant := clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	if _, err := etcd.Txn(ctx).If(vacant).Then(clientv3.OpPut(key, string(value), clientv3.WithLease(a.lease))).Commit(); err != nil {
		return nil, err
	}

	members, err := a.read(ctx, etcd)
	if err == nil && !slices.ContainsFunc(members, func(r record) bool { return r.lease == a.lease }) {
		err = fmt.Errorf("another process is the member at %s; %w", a.address, errAddressTaken)
	}
	return members, err
}

// conclude takes a round's outcome. A failure of etcd counts only once the lease
// may have run out.
func (a *attendance) conclude(began time.Time, members []record, err error) {
	was := a.standing.Load()
	switch {
	case err == nil:
		a.renewed = began
		a.stand(members, nil)
	case errors.Is(err, errAddressTaken):
		a.stand(members, err)
	case was.failure != nil || time.Since(a.renewed) >= a.site.cfg.Lease:
		a.stand(was.members, a.site.explain(err))
	}
}

func (a *attendance) stand(members []record, failure error) {
	was := a.standing.Load()
	now := &standing{members: members, failure: failure, heard: was.heard, losses: a.losses, settled: true}
	switch {
	case failure == nil:
		now.heard = time.Now()
		if was.failure != nil || was.members[0] != members[0] || len(was.members) != len(members) {
			a.env.Log.Info("cluster", "member", a.address, "leader", members[0].Address, "members", len(members))
		}
	case was.failure == nil || !was.settled:
		a.env.Log.Warn("out of the cluster: reading goes on, and writes are refused", "error", failure)
	}
	a.standing.Store(now)
	a.changed.fire()
}

// evict ends a member's lease, which spares the wait for it to run out. A member
// that is alive only has to join again.
func (m *Member) evict(ctx context.Context, address string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, r := range m.standing.Load().members {
		if r.Address == address {
			_, _ = m.etcd.Load().Revoke(ctx, r.lease) // Otherwise it runs out.
		}
	}
}
