package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// A cabledSite is a real controller over one domain whose cables the test lays.
type cabledSite struct {
	*testing.T
	domain mib.Store
	flags  []string
}

func newCabledSite(t *testing.T, cables ...string) *cabledSite {
	s := &cabledSite{T: t}
	identity := fixture.Certificates(t)("all")
	serving := rackvane.Common{
		StateDir: t.TempDir(), TLS: identity, Users: []rackvane.User{{Name: "all", Role: "scheduler"}},
		GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: slog.New(slog.DiscardHandler),
	}
	domain, err := northbound.New(serving, northbound.Source{Role: "collector", Store: &s.domain})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, domain.Run)
	controller, err := collector.NewController(collector.Config{
		Common: serving, Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: domain.Addr("gnmi")}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, controller.Run)
	s.flags = []string{"--server", controller.Addr("gnmi"), "--cert", identity.Cert, "--key", identity.Key, "--ca", identity.CA}
	s.lay(cables...)
	return s
}

func (s *cabledSite) command(words ...string) []string { return append(words, s.flags...) }

func (s *cabledSite) lay(cables ...string) {
	s.domain.Publish(mib.Self, fixture.Topology(cables...))
}

// await repeats a command until it exits with a status and prints what is wanted.
func (s *cabledSite) await(status int, want string, words ...string) (printed string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		stdout, stderr, got := execute(s, s.command(words...)...)
		printed = stdout
		if got != status || !strings.Contains(stdout+stderr, want) {
			return fmt.Errorf("%v: status %d:\n%s%s", words, got, stdout, stderr)
		}
		return nil
	})
	return printed
}

var smallFabric = []string{"gpu1:eth0 leaf1:1", "gpu2:eth0 leaf1:2", "gpu3:eth0 leaf2:1", "leaf1:9 spine:1", "leaf2:9 spine:2"}

func TestAFailingCheckSaysWhyOnce(t *testing.T) {
	server := "--server=" + testenv.FreeAddress(t)
	for want, args := range map[string][]string{
		"CABLING UNKNOWN - cannot read the plan":   {"check", "cabling", "absent.dot", server},
		"CABLING UNKNOWN - an argument is missing": {"check", "cabling"},
		"HEALTH UNKNOWN - unknown flag: --nod":     {"check", "health", "--nod"},
		"CHECK UNKNOWN - check does not know":      {"check", "cables"},
	} {
		stdout, stderr, status := execute(t, args...)
		if status != nagiosUnknown || !strings.HasPrefix(stdout, want) || strings.Count(stdout, "\n") != 1 || stderr != "" {
			t.Errorf("%v: status %d, output %q, errors %q", args, status, stdout, stderr)
		}
	}

	refuse(t, []string{"check", "cabling", "absent.dot", server, "-o", "json"}, "cannot read the plan")
}

func TestChecksAndHistory(t *testing.T) {
	s := newCabledSite(t, smallFabric...)
	s.await(0, "5 links", "topology")
	plan := tempFile(t, "plan.dot", succeed(t, s.command("export", "dot")...))
	s.await(0, "CABLING OK - 5 of 5 cables as planned | planned=5;;;0 correct=5;;;0 miswired=0;;0;0", "check", "cabling", plan)
	s.await(0, "CABLING OK - 5 of 5", "check", "cabling", tempFile(t, "plan.csv", succeed(t, s.command("export", "csv")...)))
	s.await(0, "HEALTH OK - 6 nodes |", "check", "health")

	s.lay(append(smallFabric, "gpu1:eth1 leaf2:a|b")...)
	s.await(1, "unexpected: found gpu1:eth1 -- leaf2:a¦b", "check", "cabling", plan)
	s.await(0, "added  gpu1:eth1 -- leaf2:a|b", "history", "--node", "LEAF2", "--since", "1h")
	s.lay(append(smallFabric[1:], "gpu1:eth0 leaf1:7")...)
	s.await(2, "miswired: planned gpu1:eth0 -- leaf1:1; found gpu1:eth0 -- leaf1:7", "check", "cabling", plan)
	s.await(0, "1      link  gpu1:eth0 -- leaf1:1", "history", "--node", "gpu1")
	for _, filter := range [][]string{{"--until", "2020-01-01"}, {"--since", "2100-01-01T00:00:00Z"}} {
		if view := decode[api.HistoryAnswer](t, s.command(append([]string{"history"}, filter...)...)...); view.Changes == nil || len(view.Changes) > 0 {
			t.Errorf("%v: got %v", filter, view.Changes)
		}
	}
	refuse(t, s.command("history", "--node", "nobody"), `no node is named "nobody"`)
	refuse(t, s.command("history", "--since", "01/02/2026"), "2026-12-24")

	s.domain.Update(func(txn *mib.Txn) {
		txn.Put(&yang.TopologyFinding{
			Id: new("0123456789abcdef"), Kind: new("fault"), Severity: yang.SeverityCritical,
			Node: new("gpu2"), Subject: new("gpu2"), Evidence: new("fell off the bus"),
		})
	})
	s.await(2, "fault: gpu2: fell off the bus", "check", "health")
	s.await(2, "HEALTH CRITICAL - 2 nodes, 1 fault | nodes=2;;;0 fault=1;;0;0 failed-target=0;;0;0 stale=0;0;;0 over-threshold=0;0;;0",
		"check", "health", "--node", "gpu[1-2]")
	s.await(0, "HEALTH OK - 1 node |", "check", "health", "--node", "gpu1")
	s.await(3, `HEALTH UNKNOWN - no node is named "gpu7"`, "check", "health", "--node", "gpu[1,7]")

	s.domain.Update(func(txn *mib.Txn) { txn.Delete(&yang.TopologyHealth{}) })
	s.await(2, "outdated-domain: east", "check", "health")

	s.await(3, "CABLING UNKNOWN - cannot read the plan: open absent.dot", "check", "cabling", "absent.dot")
	s.await(3, "line 1", "check", "cabling", tempFile(t, "plan.dot", "a,b\n"))
	s.await(3, "use one of", "check", "cables")
}

// LibreNMS puts -H before the parameters that the operator gives.
func TestChecksTakeTheHostAsPlugInsDo(t *testing.T) {
	s := newCabledSite(t, smallFabric...)
	s.await(0, "HEALTH OK", "-H", "127.0.0.9", "check", "health")

	server, login := s.flags[1], s.flags[2:]
	settings := tempFile(t, "nms.yaml", "server: "+strings.Replace(server, "127.0.0.1", "127.0.0.9", 1))
	for _, words := range [][]string{
		{"-H", "127.0.0.1", "check", "health", "--config", settings},
		{"check", "-H", server, "health"},
	} {
		if got := succeed(t, append(words, login...)...); !strings.HasPrefix(got, "HEALTH OK") {
			t.Errorf("%v: got %s", words, got)
		}
	}
}

func TestExportWatchKeepsTheLastGoodFile(t *testing.T) {
	s := newCabledSite(t, smallFabric...)
	file := filepath.Join(t.TempDir(), "topology.conf")
	printed := background(t, s.command("export", "slurm", "--watch", "--file", file)...)
	holds := func(want, complaint string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if content, _ := os.ReadFile(file); !strings.Contains(string(content), want) || !strings.Contains(printed.String(), complaint) {
				return fmt.Errorf("the file holds %q, and the command said %q", content, printed)
			}
			return nil
		})
	}
	holds("SwitchName=leaf2 Nodes=gpu3\n", "")
	s.lay(append(smallFabric, "gpu4:eth0 leaf2:2")...)
	holds("SwitchName=leaf2 Nodes=gpu[3-4]\n", "")
	s.lay(append(smallFabric, "gpu4:eth0 leaf2:2", "gpu#5:eth0 leaf2:3")...)
	holds("SwitchName=leaf2 Nodes=gpu[3-4]\n", "no host name")
}

func TestExportKeepsTheFilesOwnerAndLink(t *testing.T) {
	testenv.Root(t)
	file, link := tempFile(t, "topology.conf", "old"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(file, link), os.Chown(file, 1234, 5678)); err != nil {
		t.Fatal(err)
	}

	newCabledSite(t, smallFabric...).await(0, "", "export", "slurm", "--file", link)
	if content, _ := os.ReadFile(file); !strings.Contains(string(content), "SwitchName=leaf2") {
		t.Errorf("the link's target holds %q", content)
	}
	info, err := os.Stat(file)
	if err != nil {
		t.Fatal(err)
	}
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 {
		t.Errorf("the file belongs to %d:%d", owner.Uid, owner.Gid)
	}
}

func TestSlurmAcceptsARailOptimisedFabric(t *testing.T) {
	var cables []string
	for host := range 8 {
		for rail := range 8 {
			leaf := fmt.Sprintf("su%d-rail%d", host/4, rail)
			cables = append(cables, fmt.Sprintf("gpu%02d:ib%d %s:%d", host+1, rail, leaf, host), leaf+":up spine:"+leaf)
		}
		cables = append(cables, fmt.Sprintf("gpu%02d:eno1 mgmt1:%d", host+1, host))
	}
	const want = "SwitchName=su0-rail0 Nodes=gpu[01-04]\nSwitchName=su1-rail0 Nodes=gpu[05-08]\nSwitchName=spine Switches=su0-rail0,su1-rail0\n"
	conf := newCabledSite(t, cables...).await(0, want, "export", "slurm")

	log := slurmLog(t, conf, "gpu[01-08]", 8)
	if !regexp.MustCompile(`name:spine nodes:gpu\[01-08\]`).MatchString(log) || slurmComplaint.MatchString(log) {
		t.Errorf("slurmctld said:\n%s", log)
	}
}

var slurmComplaint = regexp.MustCompile(`(?i)(fatal|error|warning).*(topolog|switch)`)

// slurmLog returns what slurmctld logs until it has read a topology of so many hosts.
func slurmLog(t *testing.T, topology, hosts string, count int) string {
	slurmctld, dir := testenv.Program(t, "slurmctld"), filepath.Dir(tempFile(t, "topology.conf", topology))
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	conf := fmt.Sprintf(`ClusterName=test
SlurmctldHost=%s(127.0.0.1)
SlurmctldPort=%d
SlurmUser=%s
CommunicationParameters=NoCtldInAddrAny
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
StateSaveLocation=%[4]s
SlurmctldPidFile=%[4]s/pid
SlurmctldDebug=debug
TopologyPlugin=topology/tree
NodeName=%s NodeAddr=127.0.0.[11-%d]
PartitionName=all Nodes=ALL
`, host, testenv.FreePort(t), me.Username, dir, hosts, 10+count)
	if err := os.WriteFile(filepath.Join(dir, "slurm.conf"), []byte(conf), 0o600); err != nil {
		t.Fatal(err)
	}
	var log transcript
	daemon := exec.Command(slurmctld, "-D", "-c", "-i", "-f", filepath.Join(dir, "slurm.conf"))
	daemon.Stdout, daemon.Stderr, daemon.Env = &log, &log, append(os.Environ(), "SLURM_CONF="+filepath.Join(dir, "slurm.conf"))
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	defer daemon.Wait()         //nolint:errcheck // It was killed.
	defer daemon.Process.Kill() //nolint:errcheck // It may have ended by itself.
	testenv.Eventually(t, func() error {
		if said := log.String(); !strings.Contains(said, "Running as primary") && !strings.Contains(said, "fatal") {
			return fmt.Errorf("slurmctld said:\n%s", said)
		}
		return nil
	})
	return log.String()
}
