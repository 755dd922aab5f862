package answer

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func qpShow(src source, q api.QPShow) (*api.QPShowAnswer, error) {
	qpTables := tablesOf(&yang.QpCacheNic{}, &yang.QpCacheCounters{}, &yang.QpCacheService{}, &yang.QpCacheSet{},
		&yang.QpCacheNextSwap{}, &yang.QpCachePeer{}, &yang.QpCacheBusiest{})
	topologyTables := tablesOf(&yang.TopologyTarget{}, &yang.TopologyRoute{})
	if q.Node != "" {
		topologyTables = append(topologyTables, yang.TableFor[*yang.TopologyNode]())
	}
	own, err := src.readOwn(qpTables, topologyTables)
	if err != nil {
		return nil, err
	}
	nics := nicsIn(own)

	if q.Node != "" {
		if nics, err = onNodes(own, nics, q.Node); err != nil {
			return nil, nameError(err)
		}
	}
	if q.NIC != "" {
		nics = slices.DeleteFunc(nics, func(n nic) bool { return n.GetName() != q.NIC })
	}
	if len(nics) == 0 && q != (api.QPShow{}) {
		return nil, Errorf(api.ErrNotFound, "the server knows no such RDMA NIC; leave out `node` and `nic` to list them")
	}

	shown := &api.QPShowAnswer{NICs: each(nics, nicOf), Silent: failedDomains(own)}
	if q.Node == "" {
		shown.Unread = unreadTargets(own)
	}
	return shown, nil
}

// unreadTargets returns those of which the server holds nothing, less any that failedDomains names.
func unreadTargets(own *mib.Snapshot) (addresses []string) {
	for target := range mib.All[*yang.TopologyTarget](own) {
		isLost := target.State == yang.TargetStateFailed
		if target.State == yang.TargetStateConnecting || (isLost && target.Node == nil && !readsDomains(own)) {
			addresses = append(addresses, target.GetAddress())
		}
	}
	return addresses
}

// readsDomains tells a controller's tree by its routes, which no other role has.
func readsDomains(own *mib.Snapshot) bool { return own.Len(yang.TableFor[*yang.TopologyRoute]()) > 0 }

// A nic is a row of /qp-cache/nic, with the tree that has its other rows.
type nic struct {
	*yang.QpCacheNic
	tree *mib.Snapshot
}

// nicsIn returns a tree's NICs, by the names of their nodes.
func nicsIn(tree *mib.Snapshot) (nics []nic) {
	for row := range mib.All[*yang.QpCacheNic](tree) {
		nics = append(nics, nic{QpCacheNic: row, tree: tree})
	}

	slices.SortStableFunc(nics, func(a, b nic) int {
		return cmp.Or(cmp.Compare(a.GetNodeName(), b.GetNodeName()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return nics
}

// failedDomains names those that a controller has lost.
func failedDomains(own *mib.Snapshot) (domains []string) {
	if !readsDomains(own) {
		return nil
	}

	for target := range mib.All[*yang.TopologyTarget](own) {
		if target.State == yang.TargetStateFailed {
			domains = append(domains, cmp.Or(target.GetName(), target.GetAddress()))
		}
	}
	return domains
}

// onNodes keeps the NICs of the nodes in a host list. An agent has no topology, and
// knows its node from its NICs alone.
func onNodes(own *mib.Snapshot, nics []nic, list string) ([]nic, error) {
	var directory names.Index[string]
	for _, n := range nics {
		directory.Put(n.GetNode(), n.GetNodeName(), n.GetNode())
	}
	for row := range mib.All[*yang.TopologyNode](own) {
		directory.Put(row.GetId(), row.GetName(), row.GetId())
	}

	ids, err := directory.FindAll(list)
	if err != nil {
		return nil, err
	}
	chosen := map[string]bool{}
	for _, id := range ids {
		chosen[id] = true
	}
	return slices.DeleteFunc(nics, func(n nic) bool { return !chosen[n.GetNode()] }), nil
}

func nicOf(n nic) api.NIC {
	shown := api.NIC{
		Node:           n.GetNode(),
		NodeName:       n.GetNodeName(),
		Name:           n.GetName(),
		Domain:         n.GetDomain(),
		Capacity:       n.GetCapacity(),
		QPs:            n.GetQps(),
		ActiveQPs:      n.GetActiveQps(),
		Source:         wordOf(n.Source),
		Threshold:      n.GetThreshold(),
		Hysteresis:     n.GetHysteresis(),
		AboveThreshold: n.GetAboveThreshold(),
		Mode:           wordOf(n.Mode),
		ModeChosenBy:   wordOf(n.ModeChosenBy),
		Driver:         wordOf(n.Driver),
		StandingAside:  n.GetStandingAside(),
		Problem:        n.GetProblem(),
		Counters:       countersOf(mib.Get(n.tree, &yang.QpCacheCounters{Node: n.Node, Nic: n.Name})),
		NextSwap:       swapOf(mib.Get(n.tree, &yang.QpCacheNextSwap{Node: n.Node, Nic: n.Name})),
		Services:       each(rowsOf(n, &yang.QpCacheService{Node: n.Node, Nic: n.Name}), serviceOf),
		Sets:           each(rowsOf(n, &yang.QpCacheSet{Node: n.Node, Nic: n.Name}), setOf),
		Peers:          each(rowsOf(n, &yang.QpCachePeer{Node: n.Node, Nic: n.Name}), peerOf),
		Busiest:        each(rowsOf(n, &yang.QpCacheBusiest{Node: n.Node, Nic: n.Name}), busyQPOf),
	}

	// Rows are shared, so an answer must not point into one.
	if n.Activity != nil {
		shown.Activity = new(*n.Activity)
	}
	if n.Stale != nil {
		shown.Stale = new(*n.Stale)
	}

	slices.SortStableFunc(shown.Services, func(a, b api.QPService) int {
		return cmp.Or(cmp.Compare(b.Activity, a.Activity), cmp.Compare(b.Rate, a.Rate))
	})
	slices.SortStableFunc(shown.Peers, func(a, b api.QPPeer) int { return cmp.Compare(b.Rate, a.Rate) })
	return shown
}

// A nicRow has a node and a NIC as its first keys.
type nicRow interface {
	yang.Row
	GetNode() string
	GetNic() string
}

// rowsOf returns a NIC's rows of one table, given a row that has only those two keys.
func rowsOf[R nicRow](n nic, first R) []R {
	from := mib.KeyOf(first)

	var rows []R
	for _, found := range n.tree.RowsFrom(yang.TableOf(first), func(key mib.Key) bool { return key >= from }) {
		row := found.(R)
		if row.GetNode() != n.GetNode() || row.GetNic() != n.GetName() {
			break
		}
		rows = append(rows, row)
	}
	return rows
}

func countersOf(row *yang.QpCacheCounters) *api.QPCounters {
	if row == nil {
		return nil
	}
	return &api.QPCounters{
		Accesses:     row.GetAccesses(),
		LRUExchanges: row.GetLruExchanges(),
		Exchanges:    row.GetExchanges(),
		Moved:        row.GetMoved(),
		Swaps:        row.GetSwaps(),
		Admitted:     row.GetAdmitted(),
		Refused:      row.GetRefused(),
		PlacedAgain:  row.GetPlacedAgain(),
		Tasks:        row.GetTasks(),
		Sharing:      row.GetSharing(),
	}
}

func swapOf(row *yang.QpCacheNextSwap) *api.QPSwap {
	if row == nil {
		return nil
	}
	return &api.QPSwap{
		Service:      row.GetService(),
		Advice:       row.GetAdvice(),
		Load:         row.GetLoad(),
		Evict:        row.GetEvict(),
		LoadNumbers:  row.GetLoadNumbers(),
		EvictNumbers: row.GetEvictNumbers(),
	}
}

func serviceOf(row *yang.QpCacheService) api.QPService {
	return api.QPService{
		Name:      row.GetName(),
		QPs:       row.GetQps(),
		ActiveQPs: row.GetActiveQps(),
		Rate:      row.GetRate(),
		Activity:  row.GetActivity(),
	}
}

func setOf(row *yang.QpCacheSet) api.QPSet {
	return api.QPSet{
		Position: row.GetPosition(),
		Service:  row.GetService(),
		QPs:      row.GetQps(),
		Resident: row.GetResident(),
		Numbers:  row.GetNumbers(),
	}
}

func peerOf(row *yang.QpCachePeer) api.QPPeer {
	return api.QPPeer{
		Address:    row.GetAddress(),
		QPs:        row.GetQps(),
		Rate:       row.GetRate(),
		BulkTasks:  row.GetBulkTasks(),
		SmallTasks: row.GetSmallTasks(),
		Sharing:    row.GetSharing(),
	}
}

func busyQPOf(row *yang.QpCacheBusiest) api.BusyQP {
	return api.BusyQP{
		Rank:    row.GetRank(),
		Number:  row.GetNumber(),
		Service: row.GetService(),
		Peer:    row.GetPeer(),
		PID:     row.GetPid(),
		Rate:    row.GetRate(),
	}
}
