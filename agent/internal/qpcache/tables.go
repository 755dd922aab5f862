package qpcache

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/agent/internal/qpcache/share"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The most rows that a NIC has in each table.
const (
	maxSets     = 64
	maxServices = 64
	maxPeers    = 128
	maxBusiest  = 16
)

const maxTextBytes = 256 // of a list of QP numbers, or a problem

// tables gathers the state of /qp-cache.
type tables struct {
	node, nodeName string

	nics     []*yang.QpCacheNic
	counters []*yang.QpCacheCounters
	sets     []*yang.QpCacheSet
	next     []*yang.QpCacheNextSwap
	services []*yang.QpCacheService
	peers    []*yang.QpCachePeer
	busiest  []*yang.QpCacheBusiest
}

func (t *tables) replace(txn *mib.Txn) {
	mib.Replace(txn, t.nics)
	mib.Replace(txn, t.counters)
	mib.Replace(txn, t.sets)
	mib.Replace(txn, t.next)
	mib.Replace(txn, t.services)
	mib.Replace(txn, t.peers)
	mib.Replace(txn, t.busiest)
}

func count(n int) *uint32 { return new(uint32(n)) }

func (t *tables) add(m *monitor, policy *yang.QpCachePolicy, sharing share.Status) {
	s, active := &m.sample, 0
	for _, qp := range s.Pairs {
		active += int(min(qp.Packets, 1))
	}

	nic := &yang.QpCacheNic{
		Node: new(t.node), Name: new(m.name), NodeName: new(t.nodeName),
		Capacity: count(m.cfg.Capacity), Qps: count(len(s.Pairs)), ActiveQps: count(active),
		Source:    s.source,
		Threshold: policy.Threshold, Hysteresis: policy.Hysteresis, AboveThreshold: new(m.above),
		Mode: m.mode, ModeChosenBy: m.chooser, Driver: s.Kind,
	}

	if s.elapsed > 0 && (!s.blind || m.above) {
		nic.Activity = new(s.activity)
	}
	if s.Err != nil {
		nic.Problem = new(text.Truncate(text.Clean(strings.ReplaceAll(s.Err.Error(), "\n", "; ")), maxTextBytes))
	}

	t.nics = append(t.nics, nic)
	t.addServices(m)
	t.addPeers(m, sharing)
	t.addBusiest(m, sharing)

	m.mu.Lock()
	defer m.mu.Unlock()
	nic.StandingAside = new(m.mode == yang.QpModeSwap && !m.policy.Swapping())
	t.addCounters(m, sharing)
	t.addSchedule(m)
}

func (t *tables) addCounters(m *monitor, sharing share.Status) {
	actual, shadow := m.policy.Cost()
	if m.sample.Cost != nil {
		actual = *m.sample.Cost
	}

	var tasks, sharers int
	for _, peer := range sharing.Peers {
		tasks, sharers = tasks+peer.Bulk+peer.Small, sharers+peer.Sharing
	}

	t.counters = append(t.counters, &yang.QpCacheCounters{
		Node: new(t.node), Nic: new(m.name),
		Accesses: new(m.accesses), LruExchanges: &shadow.Exchanges, Exchanges: &actual.Exchanges, Moved: &actual.Moved,
		Swaps:    new(m.swaps),
		Admitted: new(sharing.Admitted), Refused: new(sharing.Refused), PlacedAgain: new(sharing.PlacedAgain),
		Tasks: count(tasks), Sharing: count(sharers),
	})
}

func (t *tables) addSchedule(m *monitor) {
	for i, set := range m.policy.Schedule(maxSets) {
		t.sets = append(t.sets, &yang.QpCacheSet{
			Node: new(t.node), Nic: new(m.name), Position: count(i + 1), Service: new(set.Service),
			Qps: count(len(set.Numbers)), Resident: count(set.Resident), Numbers: yang.Optional(ranges(set.Numbers)),
		})
	}

	if !m.policy.Swapping() {
		return
	}
	if next := m.policy.Next(); next.Service != "" {
		t.next = append(t.next, &yang.QpCacheNextSwap{
			Node: new(t.node), Nic: new(m.name), Service: &next.Service, Advice: new(m.sample.Kind == yang.QpDriverAdvice),
			Load: count(len(next.Load)), Evict: count(len(next.Evict)),
			LoadNumbers: yang.Optional(ranges(next.Load)), EvictNumbers: yang.Optional(ranges(next.Evict)),
		})
	}
}

// ranges writes ascending numbers as in "17,20-35".
func ranges(qps []swap.QP) string {
	var b []byte
	for i := 0; i < len(qps); i++ {
		if len(b) > maxTextBytes {
			return string(b) + "..."
		}

		first := i
		for i+1 < len(qps) && qps[i+1] == qps[i]+1 {
			i++
		}

		b = fmt.Append(b, qps[first])
		if i > first {
			b = fmt.Append(b, "-", qps[i])
		}
		b = append(b, ',')
	}
	return strings.TrimSuffix(string(b), ",")
}

// traffic sums up the QPs of a service or of a peer.
type traffic struct {
	qps, active int
	packets     uint64
	misses      uint64
	tasks       share.Peer
}

type trafficBy map[string]*traffic

func (by trafficBy) of(name string) *traffic {
	if by[name] == nil {
		by[name] = new(traffic)
	}
	return by[name]
}

func (by trafficBy) addQP(name string, packets uint64) {
	sum := by.of(name)
	sum.qps++
	sum.active += int(min(packets, 1))
	sum.packets += packets
}

func (by trafficBy) heaviest(limit int) []string {
	names := slices.SortedFunc(maps.Keys(by), func(a, b string) int {
		return cmp.Or(cmp.Compare(by[b].misses, by[a].misses), cmp.Compare(by[b].packets, by[a].packets), cmp.Compare(a, b))
	})
	return names[:min(limit, len(names))]
}

func (t *tables) addServices(m *monitor) {
	s, by := &m.sample, trafficBy{}
	for _, qp := range s.Pairs {
		by.addQP(qp.Service, qp.Packets)
	}

	var misses uint64
	for name, n := range s.missesBy {
		by.of(name).misses = n
		misses += n
	}

	for _, name := range by.heaviest(maxServices) {
		sum := by[name]
		t.services = append(t.services, &yang.QpCacheService{
			Node: new(t.node), Nic: new(m.name), Name: &name,
			Qps: count(sum.qps), ActiveQps: count(sum.active), Rate: new(perSecond(sum.packets, s.elapsed)),
			Activity: new(uint32(float64(s.activity) * float64(sum.misses) / float64(max(misses, 1)))),
		})
	}
}

func (t *tables) addPeers(m *monitor, sharing share.Status) {
	by := trafficBy{}
	for _, qp := range m.sample.Pairs {
		by.addQP(cmp.Or(qp.Peer, sharing.PeerOf[qp.Number], "unknown"), qp.Packets)
	}
	for name, tasks := range sharing.Peers {
		by.of(name).tasks = tasks
	}

	for _, name := range by.heaviest(maxPeers) {
		sum := by[name]
		t.peers = append(t.peers, &yang.QpCachePeer{
			Node: new(t.node), Nic: new(m.name), Address: new(yang.ColumnFor[*yang.QpCachePeer]("address").Fit(name)),
			Qps: count(sum.qps), Rate: new(perSecond(sum.packets, m.sample.elapsed)),
			BulkTasks: count(sum.tasks.Bulk), SmallTasks: count(sum.tasks.Small), Sharing: count(sum.tasks.Sharing),
		})
	}
}

func (t *tables) addBusiest(m *monitor, sharing share.Status) {
	for i, qp := range m.sample.busiest[:min(maxBusiest, len(m.sample.busiest))] {
		t.busiest = append(t.busiest, &yang.QpCacheBusiest{
			Node: new(t.node), Nic: new(m.name), Rank: count(i + 1), Number: new(qp.Number), Service: new(qp.Service),
			Peer: yang.Optional(cmp.Or(qp.Peer, sharing.PeerOf[qp.Number])), Pid: yang.Optional(qp.PID), Rate: new(perSecond(qp.Packets, m.sample.elapsed)),
		})
	}
}
