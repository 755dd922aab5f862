package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	leafLabel = "fabric.topograph.run/tier-0"
	ourTaint  = "{rackvane/unfit  NoSchedule}"
)

func execute(ctx context.Context, args ...string) error {
	cmd := command()
	cmd.SetArgs(args)
	cmd.SetErr(io.Discard)
	return cmd.ExecuteContext(ctx)
}

func TestMistakenCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"--kubeconfig=/dev/null":                      "--server HOST:PORT",
		"--server=127.0.0.1:1 --kubeconfig=absent":    "absent",
		"--server=127.0.0.1:1 --kubeconfig=/dev/null": "give --kubeconfig FILE",
		"--interval=1ms":                              "from 100ms to 10m",
	} {
		t.Setenv("KUBERNETES_SERVICE_HOST", "")
		if err := execute(t.Context(), strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestRackvaneLinksNothingOfKubernetes(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", "../rackvane").Output()
	if err != nil || strings.Contains(string(linked), "k8s.io") {
		t.Errorf("%v:\n%s", err, linked)
	}
}

// One test has it all, since the control plane is slow to start.
func TestKubernetes(t *testing.T) {
	issue := fixture.Certificates(t)
	r := &rig{controlPlane: startControlPlane(t, issue("kube-apiserver")), issue: issue, now: time.Now()}
	r.install("rackvane-kube.yaml")
	r.install("agent.yaml")

	s := newSite(r)
	s.commandLabels()
	s.podsLandOnOneLeaf()
	s.faultTaints()
	s.othersLabelStays()
	s.outagesChangeNoLabel()
	r.thousandNodes()
}

// A site is a real collector of four simulated agents, two on each leaf.
type site struct {
	*rig
	agents        map[string]*simulatedAgent
	collector     collector.Config
	stopCollector func()
}

type simulatedAgent struct {
	mib.Store
	address string
	stop    func()
}

// Either side has the DNS domain of some nodes.
var (
	fabricNames = []string{"gpu1.example.net", "GPU2", "gpu3", "gpu4.example.net"}
	nodeNames   = []string{"gpu1", "gpu2.example.net", "gpu3", "gpu4.example.net", "control"}
)

func newSite(r *rig) *site {
	s := &site{rig: r, agents: map[string]*simulatedAgent{}, collector: collector.Config{Common: r.serving(), Domain: "east"}}
	for i, name := range fabricNames {
		a, mac := new(simulatedAgent), fmt.Sprint("02:00:00:00:00:0", i+1)
		a.Publish(mib.Self, fixture.Snapshot(
			&yang.ComputeLocal{ChassisId: &mac, Name: &name, State: yang.ComputeStateServing, GraphicsMax: new(uint32(800)), GraphicsRemaining: new(uint32(800))},
			&yang.ComputePort{Index: new(uint32(1)), Name: new("eth0"), PortId: new("eth0"), Mac: &mac, Up: new(true)},
			&yang.ComputeRemote{
				LocalPortIndex: new(uint32(1)), Index: new(uint32(1)), LocalPort: new("eth0"), State: yang.ComputeStateForwarding,
				ChassisId: new(fmt.Sprint("02:00:00:00:01:0", i/2+1)), SystemName: new(fmt.Sprint("leaf", i/2+1)), PortId: new(fmt.Sprint("swp", i)),
			}))

		a.address, a.stop = r.serve("agent", testenv.FreeAddress(r.t), &a.Store)
		s.agents[nodeNames[i]] = a
		s.collector.Targets = append(s.collector.Targets, rackvane.Target{Address: a.address})
	}
	s.stopCollector = r.startServer(collector.New, s.collector)
	s.collector.GNMI.Listen = r.address

	for _, name := range nodeNames {
		if err := r.addNode(name); err != nil {
			r.t.Fatal(err)
		}
	}
	return s
}

// setFault mends the node if the reason is nil.
func (a *simulatedAgent) setFault(reason *string) {
	local := *mib.Get(a.Snapshot(mib.Self), &yang.ComputeLocal{})
	local.State, local.Reason = yang.ComputeStateServing, reason
	if reason != nil {
		local.State = yang.ComputeStateFault
	}
	a.Update(func(txn *mib.Txn) { txn.Put(&local) })
}

func (s *site) labels() (all string) {
	for _, name := range nodeNames {
		all += fmt.Sprintln(s.get(nodesPath + name).Metadata.Labels)
	}
	return all
}

// commandLabels runs the command as a user does. An adapter that follows it has nothing left to write.
func (s *site) commandLabels() {
	identity := s.issue("kubernetes")
	args := []string{"--kubeconfig", s.kubeconfig("ours"), "--server", s.address, "--ca", identity.CA, "--cert", identity.Cert, "--key", identity.Key, "--interval=100ms"}
	stop := fixture.Run(s.t, func(ctx context.Context) error { return execute(ctx, args...) })

	for i, name := range nodeNames {
		parts := []string{fmt.Sprintf("map[%s:leaf%d ", leafLabel, i/2+1), "{FabricHealthy True Fit", "team:blue", "{Ready True"}
		if name == "control" {
			parts[0], parts[1] = "map[kubernetes.io", "{FabricHealthy Unknown NotInFabric"
		}
		for _, part := range parts {
			testenv.Eventually(s.t, func() error {
				if got := s.node(name)(); !strings.Contains(got, part) {
					return fmt.Errorf("%s lacks %q: %s", name, part, got)
				}
				return nil
			})
		}
	}

	stop()
	s.startAdapter()
	s.wantWritten("")
}

// placed returns a pod's node, or the scheduler's reason why it has none.
func (s *site) placed(pod string) (outcome string) {
	testenv.Eventually(s.t, func() error {
		p := s.get(podsPath + "/" + pod)
		if len(p.Status.Conditions) == 0 {
			return errors.New(pod + " is not scheduled")
		}
		outcome = p.Spec.NodeName + p.Status.Conditions[0].Message
		return nil
	})
	return outcome
}

func (s *site) podsLandOnOneLeaf() {
	const together = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {job: train}}, topologyKey: " + leafLabel + "}]}}"

	var outcomes []string
	for i := range 3 {
		s.addPod(fmt.Sprint("train", i), 6, together)
		outcomes = append(outcomes, s.placed(fmt.Sprint("train", i)))
	}
	leaf := func(node string) string { return s.get(nodesPath + node).Metadata.Labels[leafLabel] }
	if leaf(outcomes[0]) != leaf(outcomes[1]) || !strings.Contains(outcomes[2], "didn't match pod affinity") {
		s.t.Errorf("a leaf has room for two pods, and they got %q", outcomes)
	}

	s.until("Name:"+outcomes[0]+" Jobs:[{ID:default/train0 GPUs:6 CPUs:2}]", shown(s.rig, api.SyncShow{}))
	s.until("with 20 whole and free", shown(s.rig, api.Place{GPUs: 32}))
	s.must(http.MethodDelete, podsPath+"/train2", "")
	s.must(http.MethodDelete, podsPath+"?gracePeriodSeconds=0", "")
	s.until("with 32 whole and free", shown(s.rig, api.Place{GPUs: 33}))
	s.wantWritten("")
}

func (s *site) faultTaints() {
	const theirs = "{maintainers ann PreferNoSchedule}"
	s.changeNode("gpu1", "", "taints: [{key: maintainers, value: ann, effect: PreferNoSchedule}]")
	s.agents["gpu1"].setFault(new("fell off the bus"))
	s.until("["+theirs+" "+ourTaint+"] map[rackvane/reason:rackvane: fault gpu1.example.net: ", s.node("gpu1"))
	s.until("{FabricHealthy False Fault fault gpu1.example.net: ", s.node("gpu1"))
	s.wantWritten("gpu1 gpu1/status")

	// The scheduler learns of the taint before it does of a node that is made later.
	if err := s.addNode("later"); err != nil {
		s.t.Fatal(err)
	}
	s.addPod("witness", 0, "nodeSelector: {kubernetes.io/hostname: later}")
	s.awaitNode("witness", "later")
	s.must(http.MethodDelete, nodesPath+"later", "")

	s.addPod("picky", 1, "nodeSelector: {kubernetes.io/hostname: gpu1}")
	if got := s.placed("picky"); !strings.Contains(got, "untolerated taint") {
		s.t.Errorf("a pod for the tainted node got %q", got)
	}

	// Another adapter knows the taint for its own.
	s.startAdapter()
	s.wantWritten("")
	s.agents["gpu1"].setFault(nil)
	s.until("taints ["+theirs+"] map[]", s.node("gpu1"))
	s.awaitNode("picky", "gpu1")

	// A cordon stays and brings no taint, and a taint that a person has lifted stays off.
	s.changeNode("gpu3", "", "unschedulable: true")
	s.until("Name:gpu3 Jobs:[] GPUs:8 CPUs:0 Drained:true Reason:cordoned", shown(s.rig, api.SyncShow{}))
	s.agents["gpu3"].setFault(new("fell off the bus"))
	s.agents["gpu1"].setFault(new("fell off the bus"))
	s.until(ourTaint, s.node("gpu1"))
	s.until("FabricHealthy False", s.node("gpu3"))
	s.changeNode("gpu1", "", "taints: [{key: maintainers, value: ann, effect: PreferNoSchedule}]")
	s.until("Action:overruled", shown(s.rig, api.SyncShow{}))
	s.wantWritten("gpu1 gpu1 gpu1/status gpu1/status gpu3/status")

	s.agents["gpu1"].setFault(nil)
	s.agents["gpu3"].setFault(nil)
	s.until("FabricHealthy True", s.node("gpu1"))
	s.until("FabricHealthy True", s.node("gpu3"))
	s.wantWritten("gpu1/status gpu3/status")
}

func (s *site) awaitNode(pod, node string) {
	testenv.Eventually(s.t, func() error {
		if got := s.placed(pod); got != node {
			return fmt.Errorf("%s is not on %s: %s", pod, node, got)
		}
		return nil
	})
}

func (s *site) othersLabelStays() {
	s.changeNode("gpu3", "labels: {"+leafLabel+": by-hand}", "")
	s.until("somebody else has given gpu3 the label "+leafLabel+"=by-hand, where the fabric has leaf2", shown(s.rig, api.SyncShow{}))
	s.wantWritten("")

	s.changeNode("gpu3", "", "")
	s.until(leafLabel+":leaf2", s.node("gpu3"))
	s.wantWritten("gpu3")
}

func (s *site) outagesChangeNoLabel() {
	before := s.labels()

	// A leaf's agents fall silent, and the collector starts again without them.
	for _, name := range nodeNames[2:4] {
		s.agents[name].stop()
	}
	s.until("FabricHealthy Unknown NotJudged", s.node("gpu3"))
	s.until("FabricHealthy Unknown NotJudged", s.node("gpu4.example.net"))
	s.wantWritten("gpu3/status gpu4.example.net/status")

	s.stopCollector()
	if err := s.round(); !errors.Is(err, api.ErrUnreachable) || s.written() != "" {
		s.t.Fatalf("without a collector: %v, or a write", err)
	}
	s.until("FabricHealthy Unknown ServerAway", s.node("gpu1"))
	s.stopCollector = s.startServer(collector.New, s.collector)
	s.until("FabricHealthy True", s.node("gpu1"))

	// Without Kubernetes nothing is reported as current, and after it what has changed is.
	s.killAPIServer()
	if err := s.round(); err == nil {
		s.t.Error("a round went well without an API server")
	}
	s.startAPIServer()
	s.addPod("after", 3, "nodeName: gpu1")
	s.until("{ID:default/after GPUs:3 CPUs:2}", shown(s.rig, api.SyncShow{}))

	for write := range strings.FieldsSeq(s.written()) {
		if !strings.HasSuffix(write, "/status") {
			s.t.Errorf("the outages caused a write to %s", write)
		}
	}
	if after := s.labels(); after != before {
		s.t.Errorf("the labels were\n%sand are\n%s", before, after)
	}
	s.stopCollector()
}

// thousandNodes has a real controller above a simulated domain, which lacks the site's nodes.
func (r *rig) thousandNodes() {
	var (
		cables []string
		adding errgroup.Group
	)
	adding.SetLimit(16)
	for i := range 1000 {
		adding.Go(func() error { return r.addNode(fmt.Sprintf("gpu%04d", i)) })
		cables = append(cables, fmt.Sprintf("gpu%04d:eth0 leaf%d:%d", i, i/50, i))
		if i%50 == 0 {
			cables = append(cables, fmt.Sprintf("leaf%d:up spine:%d", i/50, i))
		}
	}
	if err := adding.Wait(); err != nil {
		r.t.Fatal(err)
	}

	var domain mib.Store
	domain.Publish(mib.Self, fixture.Topology(cables...))
	below, _ := r.serve("collector", "127.0.0.1:0", &domain)
	r.startServer(collector.NewController, collector.Config{
		Common: r.serving(), Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: below}}},
	})

	r.startAdapter()
	r.until("FabricHealthy True", r.node("gpu0999"))
	r.until(leafLabel+":leaf19 fabric.topograph.run/tier-1:spine", r.node("gpu0999"))
	r.until("FabricHealthy Unknown NotInFabric", r.node("gpu4.example.net"))
	r.until("labels map[kubernetes.io/hostname:gpu4.example.net team:blue]", r.node("gpu4.example.net"))
	r.written()
	r.wantWritten("")

	domain.Update(func(txn *mib.Txn) {
		txn.Put(&yang.TopologyFinding{
			Id: new("0000000000000001"), Kind: new("fault"), Severity: yang.SeverityCritical, Own: new(true),
			Subject: new("gpu0500"), Node: new("gpu0500"), Evidence: new("a GPU has failed"), Since: new(uint32(1e9)),
		})
	})
	r.until(ourTaint, r.node("gpu0500"))
	r.wantWritten("gpu0500 gpu0500/status")
}
