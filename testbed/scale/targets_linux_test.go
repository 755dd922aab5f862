package scale

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

var quiet = slog.New(slog.DiscardHandler)

// targets are what a role reads: real gNMI servers with simulated rows.
type targets struct {
	settings     measured.Settings
	hosts, links int
	findings     int
	// takeGPU has one host, a different one for each turn, offer a hundredth less.
	takeGPU func(turn int)
	// resample, which only agents have, renews the counters of every port.
	resample func()
	// stores has, by place, those of the agents that this process serves.
	stores map[int]*mib.Store
}

func newServer(role string, identity rackvane.TLS, tree *mib.Snapshot) (*northbound.Server, *mib.Store, error) {
	store := new(mib.Store)
	store.Publish(mib.Self, tree)
	server, err := northbound.New(rackvane.Common{
		TLS: identity, Users: []rackvane.User{{Name: user}},
		GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: quiet,
	}, northbound.Source{Role: role, Store: store})
	return server, store, err
}

func serve(t testing.TB, role string, identity rackvane.TLS, tree *mib.Snapshot) (address string, _ *mib.Store) {
	server, store, err := newServer(role, identity, tree)
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, server.Run)
	return server.Addr("gnmi"), store
}

// certificate issues the node's own, from the authority of another. A collector keeps
// each that it has been shown, so one for all nodes would flatter it.
func (n node) certificate(other rackvane.TLS) (rackvane.TLS, error) {
	authority, err := pki.Open(filepath.Dir(other.CA))
	if err != nil {
		return rackvane.TLS{}, err
	}
	return authority.Issue(*n.name(), nil, 365*24*time.Hour)
}

// agents serves a domain's nodes. Each takes two descriptors, so to stay under a
// limit of 20,000, those in odd places are served by a second process.
func (d design) agents(t testing.TB, identity rackvane.TLS, nodes int) targets {
	addresses, resampleOdd := startOddAgents(t, oddAgents{TLS: identity, Design: d, Nodes: nodes})
	var hosts []*mib.Store
	stores := map[int]*mib.Store{}
	for place := 0; place < nodes; place += 2 {
		n := node{design: d, place: place}
		own, err := n.certificate(identity)
		if err != nil {
			t.Fatal(err)
		}

		address, store := serve(t, "agent", own, n.agentTree())
		addresses, stores[place] = append(addresses, address), store
		if n.isHost() {
			hosts = append(hosts, store)
		}
	}
	var list []measured.Settings
	for _, address := range addresses {
		list = append(list, measured.Settings{"address": address})
	}
	all := targets{settings: measured.Settings{"domain": "d0", "targets": list}, takeGPU: func(turn int) {
		store := hosts[turn%len(hosts)]
		row := *mib.Get(store.Snapshot(mib.Self), &yang.ComputeLocal{})
		row.GraphicsRemaining = new(row.GetGraphicsRemaining() - 1)
		store.Update(func(txn *mib.Txn) { txn.Put(&row) })
	}}
	all.hosts, all.links = d.sums(nodes)
	if d.Flawed {
		all.findings = nodes / rackSize
	}

	all.stores = stores
	all.resample = func() {
		resampleOdd()
		for _, store := range stores {
			resample(store)
		}
	}
	return all
}

// leavesAlone serves a domain's leaves, which hear the other nodes.
func (d design) leavesAlone(t testing.TB, identity rackvane.TLS, nodes int) targets {
	var list []measured.Settings
	for place := range nodes {
		if n := (node{design: d, place: place}); !n.isHost() {
			address, _ := serve(t, "agent", identity, n.agentTree())
			list = append(list, measured.Settings{"address": address})
		}
	}

	all := targets{settings: measured.Settings{"domain": "d0", "targets": list}}
	all.hosts, all.links = d.sums(nodes)
	return all
}

// domains serves the topologies of ten domains that have so many nodes in all.
func (d design) domains(t testing.TB, identity rackvane.TLS, nodes int) targets {
	var stores [10]*mib.Store
	var list []measured.Settings
	each := nodes / len(stores)
	for i := range stores {
		var address string
		address, stores[i] = serve(t, "collector", identity, d.collectorTree(i, each))
		list = append(list, measured.Settings{"name": fmt.Sprint("d", i), "address": address})
	}
	all := targets{settings: measured.Settings{"domains": list}, takeGPU: func(turn int) {
		n := node{design: d, domain: turn % len(stores), place: turn / len(stores) % each}
		if !n.isHost() {
			n.place += d.Rails
		}
		row := *mib.Get(stores[n.domain].Snapshot(mib.Self), &yang.TopologyNode{Id: n.id()})
		row.GraphicsRemaining = new(row.GetGraphicsRemaining() - 1)
		stores[n.domain].Update(func(txn *mib.Txn) { txn.Put(&row) })
	}}
	all.hosts, all.links = d.sums(nodes)
	return all
}

// oddAgents, in the environment, makes this binary serve half of a domain. Each line of
// its input has it renew their counters.
type oddAgents struct {
	TLS    rackvane.TLS
	Design design
	Nodes  int
}

const oddAgentsVariable = "RACKVANETEST_AGENTS"

func startOddAgents(t testing.TB, job oddAgents) (addresses []string, resample func()) {
	encoded, err := json.Marshal(job)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), oddAgentsVariable+"="+string(encoded))
	var orders io.Writer
	output, err := command.StdoutPipe()
	if err == nil {
		orders, err = command.StdinPipe() // Its closing ends the process, should this one die.
	}
	if err == nil {
		measured.Start(t, command)
		err = json.NewDecoder(output).Decode(&addresses)
	}
	if err != nil {
		t.Fatal(err)
	}
	return addresses, func() { _, _ = fmt.Fprintln(orders) }
}

func TestMain(m *testing.M) {
	if encoded := os.Getenv(oddAgentsVariable); encoded == "" {
		m.Run()
	} else if err := serveOddAgents(encoded); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serveOddAgents(encoded string) error {
	var job oddAgents
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return err
	}
	var addresses []string
	var stores []*mib.Store
	for place := 1; place < job.Nodes; place += 2 {
		n := node{design: job.Design, place: place}
		own, err := n.certificate(job.TLS)
		if err != nil {
			return err
		}

		server, store, err := newServer("agent", own, n.agentTree())
		if err != nil {
			return err
		}
		go func() { fmt.Fprintln(os.Stderr, server.Run(context.Background())) }()
		addresses, stores = append(addresses, server.Addr("gnmi")), append(stores, store)
	}
	if err := json.NewEncoder(os.Stdout).Encode(addresses); err != nil {
		return err
	}

	orders := bufio.NewScanner(os.Stdin)
	for orders.Scan() {
		for _, store := range stores {
			resample(store)
		}
	}
	return orders.Err()
}
