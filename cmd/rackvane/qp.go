package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func init() {
	register("", func() *cobra.Command { return group("qp", "The queue-pair caches of RDMA NICs") })
	register("qp", qpShowCommand, qpReplayCommand, qpRecordCommand)
}

func qpShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Show each NIC's activity and mode",
		Long: "Show each NIC's activity and mode, from an agent, a collector or a controller. With one NIC, or\n" +
			"--detail, also show its services, schedule, peers and busiest QPs. JSON always has everything.",
		Args: cobra.NoArgs,
	}
	v := addViewer(cmd)
	var filter nicFilter
	cmd.Flags().StringVar(&filter.node, "node", "", "only the NICs of the node with this `name` or chassis ID")
	cmd.Flags().StringVar(&filter.nic, "nic", "", "only NICs of this `name`")
	detail := cmd.Flags().Bool("detail", false, "show the details of every NIC")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query := tablesOf(&yang.QpCacheNic{}, &yang.QpCacheCounters{}, &yang.QpCacheService{}, &yang.QpCacheSet{},
			&yang.QpCacheNextSwap{}, &yang.QpCachePeer{}, &yang.QpCacheBusiest{})
		var err error
		if query.Node, err = treeOfNICs(cmd, v.client); err != nil {
			return err
		}
		return v.show(cmd.Context(), query, func(s *mib.Snapshot) (result, error) {
			nics := viewNICs(s, filter)
			if len(nics) == 0 && filter != (nicFilter{}) {
				return nil, fmt.Errorf("%s knows no such RDMA NIC; leave out --node and --nic to list them", v.address)
			}
			return nicsResult{nics, *detail || len(nics) == 1}, nil
		})
	}
	return cmd
}

// treeOfNICs returns the gNMI target to ask. A controller has no NICs in its own
// tree, but has them in its domains', whose rows do not clash.
func treeOfNICs(cmd *cobra.Command, c *client) (target string, err error) {
	own, err := c.fetch(cmd.Context(), tablesOf(&yang.QpCacheNic{}, &yang.TopologyTarget{}))
	if err != nil || own.Len(yang.TableFor[*yang.QpCacheNic]()) > 0 {
		return "", err
	}
	for below := range mib.All[*yang.TopologyTarget](own) {
		if target = mib.Others; below.State == yang.TargetStateFailed && below.Node == nil && below.Name != nil {
			cmd.PrintErrf("rackvane: warning: %s is silent; what is shown of it is old\n", text.Clean(*below.Name))
		}
	}
	return target, nil
}

type nicFilter struct{ node, nic string }

func (f nicFilter) matches(nic *yang.QpCacheNic) bool {
	return (f.nic == "" || f.nic == nic.GetName()) &&
		(f.node == "" || f.node == nic.GetNodeName() || strings.EqualFold(f.node, nic.GetNode()))
}

type nicsResult struct {
	NICs   []*nicView `json:"nics"`
	detail bool
}

// A nicView is the rows of one NIC.
type nicView struct {
	nic      *yang.QpCacheNic
	counters *yang.QpCacheCounters
	next     *yang.QpCacheNextSwap
	services []*yang.QpCacheService
	sets     []*yang.QpCacheSet
	peers    []*yang.QpCachePeer
	busiest  []*yang.QpCacheBusiest
}

type nicRow interface {
	yang.Row
	GetNode() string
	GetNic() string
}

func byNIC[R nicRow](s *mib.Snapshot) map[nicFilter][]R {
	rows := map[nicFilter][]R{}
	for row := range mib.All[R](s) {
		key := nicFilter{row.GetNode(), row.GetNic()}
		rows[key] = append(rows[key], row)
	}
	return rows
}

func viewNICs(s *mib.Snapshot, filter nicFilter) []*nicView {
	services, sets := byNIC[*yang.QpCacheService](s), byNIC[*yang.QpCacheSet](s)
	peers, busiest := byNIC[*yang.QpCachePeer](s), byNIC[*yang.QpCacheBusiest](s)
	views := []*nicView{}
	for nic := range mib.All[*yang.QpCacheNic](s) {
		if !filter.matches(nic) {
			continue
		}
		key := nicFilter{nic.GetNode(), nic.GetName()}
		v := &nicView{
			nic:      nic,
			counters: mib.Get(s, &yang.QpCacheCounters{Node: nic.Node, Nic: nic.Name}),
			next:     mib.Get(s, &yang.QpCacheNextSwap{Node: nic.Node, Nic: nic.Name}),
			services: services[key], sets: sets[key], peers: peers[key], busiest: busiest[key],
		}
		slices.SortStableFunc(v.services, func(a, b *yang.QpCacheService) int {
			return cmp.Or(cmp.Compare(b.GetActivity(), a.GetActivity()), cmp.Compare(b.GetRate(), a.GetRate()))
		})
		slices.SortStableFunc(v.peers, func(a, b *yang.QpCachePeer) int { return cmp.Compare(b.GetRate(), a.GetRate()) })
		views = append(views, v)
	}
	slices.SortStableFunc(views, func(a, b *nicView) int {
		return cmp.Or(cmp.Compare(a.nic.GetNodeName(), b.nic.GetNodeName()), cmp.Compare(a.nic.GetName(), b.nic.GetName()))
	})
	return views
}

// MarshalJSON gives the NIC's leaves, and its other tables' within them, by the model's names.
func (v *nicView) MarshalJSON() ([]byte, error) {
	object := leavesFrom(v.nic, 0)
	object["services"], object["sets"] = nicLeaves(v.services), nicLeaves(v.sets)
	object["peers"], object["busiest"] = nicLeaves(v.peers), nicLeaves(v.busiest)
	if v.counters != nil {
		object["counters"] = leavesFrom(v.counters, nicKeys)
	}
	if v.next != nil {
		object["next-swap"] = leavesFrom(v.next, nicKeys)
	}
	return json.Marshal(object)
}

// nicKeys is the number of columns that only repeat which NIC a row belongs to.
const nicKeys = 2

func nicLeaves[R nicRow](rows []R) []map[string]any {
	objects := make([]map[string]any, len(rows))
	for i, row := range rows {
		objects[i] = leavesFrom(row, nicKeys)
	}
	return objects
}

func leavesFrom(row yang.Row, first int) map[string]any {
	object := map[string]any{}
	for _, column := range yang.TableOf(row).Columns[first:] {
		switch value, ok := column.Get(row); {
		case !ok:
		case column.Kind == yang.String, column.Kind == yang.Enum:
			object[column.Name] = column.Format(value)
		default:
			object[column.Name] = json.RawMessage(column.Format(value))
		}
	}
	return object
}

func (r nicsResult) tabulate(p *page) {
	if len(r.NICs) == 0 {
		p.linef("No RDMA NICs.")
		return
	}
	p.row("NODE", "NIC", "CAPACITY", "QPS", "ACTIVE", "EXCHANGES/S", "SOURCE", "THRESHOLD", "MODE", "DRIVER", "NOTE")
	for _, v := range r.NICs {
		n := v.nic
		p.row(n.GetNodeName(), n.GetName(), n.GetCapacity(), n.GetQps(), n.GetActiveQps(), numberOrBlank(n.Activity),
			n.Source, n.GetThreshold(), n.Mode, n.Driver, v.note())
	}
	if r.detail {
		for _, v := range r.NICs {
			v.tabulateDetail(p)
		}
	}
}

func numberOrBlank(n *uint32) any {
	if n == nil {
		return ""
	}
	return *n
}

func (v *nicView) note() string {
	var notes []string
	if v.nic.GetStale() {
		notes = append(notes, "stale")
	}
	if v.nic.GetAboveThreshold() {
		notes = append(notes, "above threshold")
	}
	if v.nic.GetStandingAside() {
		notes = append(notes, "standing aside")
	}
	if v.nic.Problem != nil {
		notes = append(notes, *v.nic.Problem)
	}
	return strings.Join(notes, "; ")
}

func (v *nicView) tabulateDetail(p *page) {
	if v.counters == nil {
		return // A controller may hold only the NICs themselves.
	}
	c, swapping := v.counters, "Swapping"
	if v.nic.Driver == yang.QpDriverAdvice {
		swapping = "Swapping (advice only: nothing acts on this NIC)"
	}
	p.linef("")
	p.linef("%s %s, mode chosen by the %s", v.nic.GetNodeName(), v.nic.GetName(), v.nic.ModeChosenBy)
	p.linef("%s: %s, %s against LRU's %d, %s moved", swapping, counted(c.GetSwaps(), "swap"),
		counted(c.GetExchanges(), "exchange"), c.GetLruExchanges(), counted(c.GetMoved(), "context"))
	p.linef("Sharing: %s, %s saved; %d of %d told to share, %d placed again", counted(c.GetTasks(), "task"),
		counted(c.GetSharing(), "QP"), c.GetRefused(), c.GetAdmitted(), c.GetPlacedAgain())
	if n := v.next; n != nil {
		p.linef("Next swap: %s is due; bring in %d [%s], put out %d [%s]",
			n.GetService(), n.GetLoad(), n.GetLoadNumbers(), n.GetEvict(), n.GetEvictNumbers())
	}
	nicSection(p, "SERVICE QPS ACTIVE PACKETS/S EXCHANGES/S", v.services, func(s *yang.QpCacheService) []any {
		return []any{s.GetName(), s.GetQps(), s.GetActiveQps(), s.GetRate(), s.GetActivity()}
	})
	nicSection(p, "TURN SERVICE SET RESIDENT NUMBERS", v.sets, func(s *yang.QpCacheSet) []any {
		return []any{s.GetPosition(), s.GetService(), s.GetQps(), s.GetResident(), s.GetNumbers()}
	})
	nicSection(p, "PEER QPS PACKETS/S BULK SMALL SHARING", v.peers, func(r *yang.QpCachePeer) []any {
		return []any{r.GetAddress(), r.GetQps(), r.GetRate(), r.GetBulkTasks(), r.GetSmallTasks(), r.GetSharing()}
	})
	nicSection(p, "QP SERVICE PEER PID PACKETS/S", v.busiest, func(q *yang.QpCacheBusiest) []any {
		return []any{q.GetNumber(), q.GetService(), q.GetPeer(), numberOrBlank(q.Pid), q.GetRate()}
	})
}

func nicSection[R nicRow](p *page, headings string, rows []R, cells func(R) []any) {
	if len(rows) == 0 {
		return
	}
	var header []any
	for heading := range strings.FieldsSeq(headings) {
		header = append(header, heading)
	}
	p.linef("")
	p.row(header...)
	for _, row := range rows {
		p.row(cells(row)...)
	}
}
