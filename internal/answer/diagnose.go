package answer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/diagnosis"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// recent is how far back a diagnosis looks in the history, unless it is told.
const recent = time.Hour

func diagnose(src source, q api.Diagnose) (*api.DiagnoseAnswer, error) {
	if (q.Hosts == "") == (q.Job == "") {
		return nil, Errorf(api.ErrInvalid, "give either the job's hosts, such as 'gpu[01-16]', or its ID with `job`")
	}
	if q.Since.IsZero() {
		q.Since = time.Now().Add(-recent)
	}

	nicTables := tablesOf(&yang.QpCacheNic{})
	s, err := src.readTopology(fabric.KnownTables(), findingTables, assignmentTables, nicTables, tablesOf(&yang.TopologyTarget{}, &yang.TopologyChange{}))
	if err != nil {
		return nil, err
	}
	nodes, strangers, err := hostsToDiagnose(s, q)
	if err != nil {
		return nil, err
	}

	network, others, err := networkOfParts(fabric.Known(s), each(nodes, func(n *fabric.Node) fabric.Part { return fabric.Part{Node: n} }), q.Network)
	if err != nil {
		return nil, err
	}
	f := fabric.Known(s).On(network)
	nodes = each(nodes, func(n *fabric.Node) *fabric.Node { return f.Node(n.GetId()) })
	hosts, err := src.readHosts(s, nodes)
	if err != nil {
		return nil, err
	}

	uncounted, err := src.uncounted(s)
	if err != nil {
		return nil, err
	}

	in := &inquiry{s: s, fabric: f, Footprint: diagnosis.FootprintOf(nodes), suspects: map[*fabric.Node]*api.Suspect{}}
	in.cannotSee("The fabric does not know %s, which the scheduler gave the job", strangers)
	in.examineFindings()
	in.examineHosts(hosts)
	in.examineNICs(nicsIn(s))
	in.examineHistory(q.Since)
	in.examineSwitches()
	for _, subnet := range uncounted {
		if slices.Contains(f.NetworksMeant(network), subnet.Network) {
			in.unknown = append(in.unknown, "The error counters of "+subnet.Network+" are not read: "+subnet.Reason)
		}
	}
	for _, other := range others {
		in.unknown = append(in.unknown, "The hosts are also on the network "+other+", whose switches were not examined")
	}

	return &api.DiagnoseAnswer{
		Suspects: in.ranked(),
		Spread:   spreadOf(in.Footprint),
		Network:  networkLabel(f, network),
		Checked:  append([]string{}, in.checked...),
		Unknown:  append([]string{}, in.unknown...),
	}, nil
}

// hostsToDiagnose also returns the names of those hosts of a scheduler's job that the fabric lacks.
func hostsToDiagnose(s *mib.Snapshot, q api.Diagnose) (hosts []*fabric.Node, strangers []string, err error) {
	f := fabric.Known(s)
	if q.Job == "" {
		if hosts, err = f.Directory().FindAll(q.Hosts); err != nil {
			return nil, nil, nameError(err)
		}
		if i := slices.IndexFunc(hosts, (*fabric.Node).IsSwitch); i >= 0 {
			return nil, nil, Errorf(api.ErrInvalid, "%s is a switch; name the job's hosts, and the switches between them are checked too", hosts[i].Label())
		}
	} else {
		var ids []string
		if ids, strangers, err = nodesOfJob(s, q.Job); err != nil {
			return nil, nil, err
		}
		for _, id := range ids {
			if n := f.Node(id); n != nil {
				hosts = append(hosts, n)
			} else {
				strangers = append(strangers, id)
			}
		}
	}

	if len(hosts) == 0 {
		return nil, nil, Errorf(api.ErrNotFound, "the fabric knows none of the job's hosts; compare 'rackvane sync show' with 'rackvane topology'")
	}
	slices.SortFunc(hosts, fabric.Compare)
	return slices.Compact(hosts), strangers, nil
}

// readHosts gives each host that answers what the server has read from it.
func (src source) readHosts(s *mib.Snapshot, nodes []*fabric.Node) ([]diagnosis.Host, error) {
	hosts := make([]diagnosis.Host, len(nodes))
	for i, n := range nodes {
		hosts[i].Node = n
		if tree, isRead := fabric.Trees(s).Get(n.GetId()); isRead && !n.GetStale() {
			var err error
			if hosts[i].Own, err = src.read(tree, tablesOf(&yang.ComputeDevice{}, &yang.ComputePort{})); err != nil {
				return nil, err
			}
		}
	}
	return hosts, nil
}

// An inquiry gathers what speaks against each part of a job's footprint.
type inquiry struct {
	s      *mib.Snapshot
	fabric *fabric.Fabric
	*diagnosis.Footprint

	suspects         map[*fabric.Node]*api.Suspect
	checked, unknown []string
}

func (in *inquiry) suspect(n *fabric.Node) *api.Suspect {
	if in.suspects[n] == nil {
		in.suspects[n] = &api.Suspect{
			Node: n.Label(), ID: n.GetId(), Domain: n.GetDomain(), Role: wordOf(n.Role),
			Findings: []api.Finding{}, Differences: []api.Difference{}, Flaps: []api.Flap{},
		}
	}
	return in.suspects[n]
}

// cannotSee adds a sentence about some nodes, unless there are none.
func (in *inquiry) cannotSee(format string, nodes []string) {
	if len(nodes) > 0 {
		slices.SortFunc(nodes, text.CompareNatural)
		in.unknown = append(in.unknown, fmt.Sprintf(format, hostlist.Compress(slices.Compact(nodes))))
	}
}

func (in *inquiry) examineHosts(hosts []diagnosis.Host) {
	var talking []diagnosis.Host
	var silent, elsewhere, unlisted, noHealth, noXids, uncabled []string
	for _, host := range hosts {
		name, gpus := host.Label(), gpusOf(host.Own)
		if !slices.ContainsFunc(host.Links, (*fabric.Link).CarriesWork) {
			uncabled = append(uncabled, name)
		}
		if host.GetStale() {
			silent = append(silent, name)
			continue
		}

		talking = append(talking, host)
		switch {
		case host.Own == nil && host.Source == yang.NodeSourceSelf:
			elsewhere = append(elsewhere, name)
		case host.Own == nil, len(gpus) == 0 && host.GetGraphicsMax() > 0:
			unlisted = append(unlisted, name)
		case slices.ContainsFunc(gpus, func(gpu *yang.ComputeDevice) bool { return gpu.DriverVersion == nil && gpu.Reason == nil }):
			noHealth = append(noHealth, name)
		case slices.ContainsFunc(gpus, func(gpu *yang.ComputeDevice) bool { return gpu.Xid == nil && gpu.Reason == nil }):
			noXids = append(noXids, name)
		}
	}

	in.cannotSee("Nothing current is known of %s", silent)
	in.cannotSee("No cable of %s is known", uncabled)
	in.cannotSee("The GPUs and ports of %s were not compared: only their domain's collector can do that", elsewhere)
	in.cannotSee("The GPUs of %s were not examined: no agent that this server reads measures them", unlisted)
	in.cannotSee("The GPUs of %s tell nothing of their health, clocks or driver", noHealth)
	in.cannotSee("The Xids of %s are not known, since the kernel's log cannot be read", noXids)

	comparison := diagnosis.Compare(talking)
	if comparison.GPUs > 0 {
		in.checked = append(in.checked, text.Counted(comparison.GPUs, "GPU"))
	}
	if compared := comparison.Compared(); len(compared) > 0 {
		in.checked = append(in.checked, "differences in "+strings.Join(compared, ", "))
	}

	for _, d := range comparison.Differences() {
		suspect := in.suspect(d.Host)
		suspect.Differences = append(suspect.Differences, api.Difference{What: d.What, Parts: d.Parts, Value: d.Value, Usual: d.Usual})
	}
}

func gpusOf(own *mib.Snapshot) []*yang.ComputeDevice {
	devices := slices.Collect(mib.All[*yang.ComputeDevice](own))
	return slices.DeleteFunc(devices, func(d *yang.ComputeDevice) bool { return d.Class != yang.ComputeClassGraphics })
}

// examineNICs says whose QP caches are watched. Pressure on one is a finding.
func (in *inquiry) examineNICs(nics []nic) {
	count, watched := 0, map[*fabric.Node]bool{}
	for _, nic := range nics {
		if n := in.fabric.Node(nic.GetNode()); in.Hosts[n] && nic.Activity != nil && !nic.GetStale() {
			count, watched[n] = count+1, true
		}
	}
	if count > 0 {
		in.checked = append(in.checked, "the QP cache of "+text.Counted(count, "NIC"))
	}
	in.cannotSee("No QP cache of %s is watched", labelsWhere(in.Hosts, func(n *fabric.Node) bool { return !watched[n] }))
}

func (in *inquiry) examineSwitches() {
	in.cannotSee("The counters and further cables of %s are not known: only neighbours tell of it", labelsWhere(in.Switches, func(n *fabric.Node) bool {
		return n.Source == yang.NodeSourceNeighbor
	}))
	if _, within := in.Groups(); within == nil && len(in.Hosts) > 1 {
		in.unknown = append(in.unknown, "No known path joins all the hosts")
	}
}

func labelsWhere(nodes map[*fabric.Node]bool, applies func(*fabric.Node) bool) (labels []string) {
	for n := range nodes {
		if applies(n) {
			labels = append(labels, n.Label())
		}
	}
	return labels
}

func spreadOf(f *diagnosis.Footprint) api.Spread {
	spread := api.Spread{Hosts: len(f.Hosts), Switches: len(f.Switches), Cables: len(f.Cables), Hops: f.Hops}
	leafGroups, within := f.Groups()
	spread.LeafGroups, spread.Summary = leafGroups, text.Counted(spread.Hosts, "host")

	if leafGroups > 0 {
		spread.Summary += " in " + text.Counted(leafGroups, "leaf group")
	}
	if within != nil {
		spread.Within = within.GetName()
		spread.Summary += ", within " + spread.Within
	}
	if spread.Hops > 0 {
		spread.Summary += ", at most " + countSwitches(spread.Hops) + " apart"
	}
	return spread
}

func countSwitches(n int) string {
	if n == 1 {
		return "1 switch"
	}
	return fmt.Sprintf("%d switches", n)
}
