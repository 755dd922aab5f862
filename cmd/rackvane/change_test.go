package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
)

func TestTargetsAreAddedAndRemoved(t *testing.T) {
	s := newSite(t)
	listed, byCertificate := s.agent("gpu1"), s.agent("gpu2")
	byPassword := s.agent("gpu3", func(cfg *agent.Config) { cfg.Users = cfg.Users[1:] })
	bySNMP := s.agent("gpu4", func(cfg *agent.Config) { cfg.SNMP = rackvane.SNMP{Listen: "127.0.0.1:0", Community: "lab"} })
	cfg := s.domain(listed)
	east := s.run(collector.New(cfg))

	for _, line := range []string{
		byCertificate.address + " " + byCertificate.address,
		byCertificate.address,
		byPassword.address + " --target-username noc --target-password-file " + tempFile(t, "password", "example\r\n"),
		bySNMP.snmp + " --protocol SNMP --community lab",
	} {
		if added := decode[api.TargetOutcome](t, east.args("target add "+line)...); len(added.Targets) != 1 {
			t.Errorf("%s: added %v", line, added)
		}
	}
	east.awaitWords(east.targets, "gpu1 settings fresh", "gpu2 added fresh", "gpu3 added fresh", "gpu4 added fresh")

	refuse(t, east.args("target add 127.0.0.1:1,127.0.0.1:port"), `"127.0.0.1:port" is no address`)
	refuse(t, east.args("target add 127.0.0.1:1 --community lab"), "--protocol snmp")
	refuse(t, east.args("target add 127.0.0.1:1 --protocol snmp"), "community")
	refuse(t, east.args("target add 127.0.0.1:1 --protocol ipmi"), "--protocol")
	refuse(t, listed.args("target add 127.0.0.1:1"), "not an agent")
	refuse(t, east.args("target remove gpu[1-2]"), "nothing is removed", "settings")
	refuse(t, east.args("target remove gpu2 gpu9"), `"gpu9"`)
	refuse(t, east.args("target remove 127.0.0.1"), "fits 4 targets")

	// What was added outlasts a restart, and a dead node still goes by its name.
	east.stop()
	byCertificate.stop()
	east = s.run(collector.New(cfg))
	east.awaitWords(east.targets, "gpu1 settings fresh", "gpu2 added failed", "gpu3 added fresh", "gpu4 added fresh")
	east.says("target remove GPU[2-3] "+bySNMP.snmp, "Removed: gpu[2-4].")
	if left := east.targets(); !slices.Equal(left, []string{"gpu1 settings fresh"}) {
		t.Errorf("left: %q", left)
	}
	east.awaitWords(east.states, "gpu1 serving")

	succeed(t, east.args("target add "+listed.address)...)
	if said := succeed(t, east.args("target remove gpu1")...); !strings.Contains(said, "Still read") {
		t.Errorf("of a target that the settings have too: %q", said)
	}
}

func TestAnOfferIsSetThroughAnyRole(t *testing.T) {
	s := newSite(t)
	first, second := s.agent("gpu1"), s.agent("gpu2")
	kept := s.agent("gpu3", func(cfg *agent.Config) { cfg.Compute.Offer = new(false) })
	polled := s.agent("gpu4", func(cfg *agent.Config) { cfg.SNMP = rackvane.SNMP{Listen: "127.0.0.1:0", Community: "lab"} })
	cfg := s.domain(first, second, kept)
	cfg.Targets = append(cfg.Targets, rackvane.Target{Address: polled.snmp, Protocol: "snmp", Community: "lab"})
	east := s.run(collector.New(cfg))
	top := s.controller(east)
	top.awaitWords(top.states, "gpu1 serving", "gpu2 serving", "gpu3 reserved", "gpu4 serving")

	top.says("offer off GPU[1-2]", "No longer offered: gpu[1-2].")
	top.says("offer on gpu3", "Offered: gpu3.")
	if got, want := top.states(), []string{"gpu1 reserved", "gpu2 reserved", "gpu3 serving", "gpu4 serving"}; !slices.Equal(got, want) {
		t.Errorf("once the commands have returned: %q, want %q", got, want)
	}

	east.says("offer reset gpu2 gpu3", "Offered as their settings say: gpu[2-3].")
	first.says("offer reset", "Offered as their settings say: gpu1.")
	east.awaitWords(east.states, "gpu1 serving", "gpu2 serving", "gpu3 reserved", "gpu4 serving")

	refuse(t, east.args("offer off"), "name the nodes")
	refuse(t, east.args("offer off gpu1 gpu9"), `"gpu9"`)
	refuse(t, append(first.args("offer off"), ""), "empty")

	second.stop()
	east.awaitWords(east.targets, "gpu1 settings fresh", "gpu2 settings failed", "gpu3 settings fresh", "gpu4 settings fresh")
	refuse(t, east.args("offer off gpu[1-2,4]"), "failed for gpu2", "does not answer", "failed for gpu4", "no agent", "No longer offered: gpu1")
}

func TestQuotasAreSetListedAndRemoved(t *testing.T) {
	s := newSite(t)
	host := s.agent("gpu1", func(cfg *agent.Config) {
		cfg.Pool = rackvane.AgentPool{Host: true, Devices: []rackvane.PoolDevice{{Name: "acc0", Backend: "simulated", Kind: "ai", Entities: 4}}}
	})
	cfg := s.domain(host)
	cfg.Pool.Quotas = []rackvane.PoolQuota{{Kind: "ai", Limit: new(1)}}
	east := s.run(collector.New(cfg))
	east.awaitWords(east.targets, "gpu1 settings fresh")
	lists := func(want string) {
		t.Helper()
		if got := fmt.Sprint(decode[api.PoolQuotaAnswer](t, east.args("pool quota list")...).Quotas); got != want {
			t.Errorf("the quotas are %s, want %s", got, want)
		}
	}

	const allocate = "pool allocate --id job --host gpu1 --kind ai --count 3"
	refuse(t, east.args(allocate), "quota of 1")
	east.says("pool quota set gpu[1-2] --kind ai --limit 2", "A quota of 2 of kind ai: gpu[1-2]. Not yet hosts of the pool: gpu2.")
	east.says("pool quota set GPU1.example.net --kind AI --limit 3", "A quota of 3 of kind ai: gpu1.")
	succeed(t, east.args(allocate)...)
	succeed(t, east.args("pool quota set Default --kind memory --limit 0")...)
	lists("[{default ai 1 settings} {default memory 0 set} {gpu1 ai 3 set} {gpu2 ai 2 set}]")

	refuse(t, east.args("pool quota remove gpu2 default --kind ai"), "in the settings")
	refuse(t, east.args("pool quota set gpu1 --kind gpus --limit 1"), "kind")
	refuse(t, host.args("pool quota list"), "collector")
	east.says("pool quota remove GPU2 --kind ai", "Removed the quota of kind ai: gpu2.")
	lists("[{default ai 1 settings} {default memory 0 set} {gpu1 ai 3 set}]")
}

func TestAQPPolicyReachesTheNICs(t *testing.T) {
	s := newSite(t)
	withNIC := func(cfg *agent.Config) { cfg.QPCache.NICs = []rackvane.NIC{{Name: "sim0", Driver: "simulated"}} }
	first, second := s.agent("gpu1", withNIC), s.agent("gpu2", withNIC)
	east := s.run(collector.New(s.domain(first, second)))
	top := s.controller(east)
	nicsAt := func(server *siteRole) func() []string {
		return func() (words []string) {
			for _, nic := range decode[api.QPShowAnswer](t, server.args("qp show")...).NICs {
				words = append(words, fmt.Sprint(nic.NodeName, " ", nic.Threshold, " ", nic.Hysteresis, " ", nic.ModeChosenBy))
			}
			return words
		}
	}
	top.awaitWords(nicsAt(top), "gpu1 10000 20 collector", "gpu2 10000 20 collector")

	top.says("qp policy set --threshold 500 --protected nvme*,db", "The policy is stored.")
	east.says("qp policy set --node gpu[2-3] --threshold 700", "The override is stored: gpu[2-3]. With no known RDMA NIC yet: gpu3.")
	east.says("qp policy set --node GPU2 --hysteresis 0 --mode swap", "The override is stored: gpu2.")
	east.awaitWords(nicsAt(east), "gpu1 500 20 collector", "gpu2 700 0 collector")
	east.says("qp policy reset --node gpu3", "Without an override: gpu3.")
	east.says("qp policy show", `NODE   THRESHOLD  HYSTERESIS  MODE  PROTECTED
(all)  500        -           -     db,nvme*
gpu2   700        0           swap  -`)

	succeed(t, east.args("qp policy set --protected=")...)
	if all := decode[api.QPPolicyAnswer](t, east.args("qp policy show")...).Policies[0]; all.Protected != nil || all.Threshold == nil {
		t.Errorf("with nothing protected, the policy is %+v", all)
	}

	refuse(t, east.args("qp policy set"), "--threshold")
	refuse(t, east.args("qp policy set --mode fast"), "auto, share or swap")
	refuse(t, east.args("qp policy set --node= --mode swap"), "--node is empty")
	refuse(t, first.args("qp policy set --node gpu1 --mode swap"), "its collector")

	east.stop()
	succeed(t, second.args("qp policy reset")...)
	second.awaitWords(nicsAt(second), "gpu2 10000 20 agent")
}

func TestATableOfTargetsIsFollowed(t *testing.T) {
	s := newSite(t)
	first, second := s.agent("gpu1"), s.agent("gpu2")
	cfg := s.domain()
	cfg.TargetsFile = tempFile(t, "targets.csv", "address\n"+first.address+"\n")
	east := s.run(collector.New(cfg))
	east.awaitWords(east.targets, "gpu1 file fresh")
	refuse(t, east.args("target remove gpu1"), "targets-file")

	findings := func() (kinds []string) {
		report, _, _ := execute(t, east.args("check health -o json")...)
		var health api.CheckHealthAnswer
		if err := json.Unmarshal([]byte(report), &health); err != nil {
			t.Fatal(err)
		}
		for _, f := range health.Findings {
			kinds = append(kinds, f.Kind)
		}
		return slices.DeleteFunc(kinds, func(kind string) bool { return kind != "unusable-targets-file" })
	}

	rewrite(t, cfg.TargetsFile, "addr")
	east.awaitWords(findings, "unusable-targets-file")
	east.stop()
	east = s.run(collector.New(cfg))
	east.awaitWords(east.targets, "gpu1 file fresh")
	if list := succeed(t, east.args("target list")...); !strings.Contains(list, "no header") {
		t.Errorf("the list does not tell of the file:\n%s", list)
	}

	rewrite(t, cfg.TargetsFile, "address\n"+second.address+"\n")
	east.awaitWords(east.states, "gpu2 serving")
	east.awaitWords(findings)
}
