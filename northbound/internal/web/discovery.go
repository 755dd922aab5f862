package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A targetGroup is an entry of Prometheus's HTTP service discovery.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// A discoveryQuery chooses nodes, and the port at which they are scraped.
type discoveryQuery struct {
	port, kind string
	// heard includes nodes known only through LLDP, which anyone on a cable can forge.
	heard bool
}

func parseDiscoveryQuery(values url.Values) (q discoveryQuery, err error) {
	if given := values.Get("port"); given != "" {
		port, err := strconv.ParseUint(given, 10, 16)
		if err != nil || port == 0 {
			return q, errors.New("port must be a number from 1 to 65535")
		}
		q.port = strconv.FormatUint(port, 10)
	}

	q.kind = values.Get("kind")
	if q.kind != "" && q.kind != "compute" && q.kind != "switch" {
		return q, errors.New("kind must be compute or switch")
	}

	if q.heard, err = strconv.ParseBool(cmp.Or(values.Get("heard"), "false")); err != nil {
		return q, errors.New("heard must be true or false")
	}
	return q, nil
}

func (q discoveryQuery) wants(node *yang.TopologyNode) bool {
	if !q.heard && node.Source >= yang.NodeSourceNeighbor {
		return false
	}

	switch q.kind {
	case "compute":
		return compute.IsComputeNode(node)
	case "switch":
		return node.Role == yang.NodeRoleSwitch
	}
	return true
}

func (s *Server) serveDiscovery(w http.ResponseWriter, r *http.Request) {
	query, err := parseDiscoveryQuery(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(discover(s.cfg.Store.Snapshot(mib.Self), query)) // Only the client can fail.
}

// discover lists each node at the host where it is read or, failing that, at
// the address that it advertises.
func discover(s *mib.Snapshot, query discoveryQuery) []targetGroup {
	readAt := map[string]string{}
	for target := range mib.All[*yang.TopologyTarget](s) {
		readAt[target.GetNode()] = (&url.URL{Host: target.GetAddress()}).Hostname()
	}

	groups := []targetGroup{}
	for node := range mib.All[*yang.TopologyNode](s) {
		address := readAt[node.GetId()]
		if advertised, err := netip.ParseAddr(node.GetManagementAddress()); address == "" && err == nil {
			address = advertised.WithZone("").String()
		}
		if address == "" || !query.wants(node) {
			continue
		}

		if query.port != "" {
			address = net.JoinHostPort(address, query.port)
		}
		groups = append(groups, targetGroup{Targets: []string{address}, Labels: discoveryLabels(s, node)})
	}
	return groups
}

func discoveryLabels(s *mib.Snapshot, node *yang.TopologyNode) map[string]string {
	const prefix = "__meta_rackvane_"
	labels := map[string]string{}
	copyLeaves := func(row yang.Row, names ...string) {
		for _, name := range names {
			column := yang.TableOf(row).Column(name)
			if v, present := column.Get(row); present {
				labels[prefix+name] = column.Format(v)
			}
		}
	}

	copyLeaves(node, "id", "name", "domain", "state", "source", "stale", "simulated")
	if position := mib.Get(s, &yang.TopologyPosition{Node: node.Id}); position != nil {
		copyLeaves(position, "tier", "rail")
		if group := mib.Get(s, &yang.TopologyGroup{Id: position.Group}); group != nil {
			labels[prefix+"group"] = group.GetName()
		}
	}
	return labels
}
