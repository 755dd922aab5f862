// Package install_test follows docs/install.md with the built .deb.
package install_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

// distVariable hands the built package to the re-executed test.
const distVariable = "RACKVANETEST_DIST"

func TestInstallGuide(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("this builds and installs the amd64 package")
	}
	testenv.Root(t)
	for _, program := range []string{"dpkg", "setpriv", "systemd-analyze", "lldpd"} {
		testenv.Program(t, program)
	}
	if !netns.Inside() {
		dist := t.TempDir()
		t.Setenv(distVariable, dist)
		shell(t, testenv.Repo(), "make -s dist ARCHES=amd64 FORMATS=deb DIST=$"+distVariable)
	}
	if !netns.EnterAsRoot(t) {
		return
	}
	t.Setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
	root := shieldMachine(t)
	steps := guideSteps(t)

	shell(t, os.Getenv(distVariable), `sudo() { "$@"; }; `+steps[0])
	shell(t, os.Getenv(distVariable), `sudo() { "$@"; }; before=$(cat /etc/rackvane/viewer.password); `+steps[0]+`
		test "$before" = "$(cat /etc/rackvane/viewer.password)"`)
	checkContents(t)
	checkUnits(t)

	t.Run("joining", func(t *testing.T) { followJoining(t, filepath.Join(root, "joining"), steps[1:4]) })
	t.Run("by hand", func(t *testing.T) { followByHand(t, filepath.Join(root, "by-hand"), steps[4:]) })

	shell(t, "/", `dpkg --purge rackvane
		for path in /usr/bin/rackvane /etc/rackvane /usr/share/rackvane /usr/lib/systemd/system/rackvane*; do test ! -e $path; done`)
}

// newSite returns a collector at 192.0.2.1 and nodes from 192.0.2.11 on, each cabled to the next.
func newSite(t *testing.T, root string, count int) (collector *machine, nodes []*machine) {
	management := netns.New(t)
	var ports []string
	add := func(name string, host int) *machine {
		m := newMachine(t, root, name)
		netns.Cable(m.Namespace, "mgmt0", management, name)
		m.AddAddress("mgmt0", fmt.Sprintf("192.0.2.%d/24", host))
		ports = append(ports, name)
		return m
	}

	collector = add("collector", 1)
	for i := range count {
		nodes = append(nodes, add(fmt.Sprint("gpu0", i+1), 11+i))
		if i > 0 {
			netns.Cable(nodes[i-1].Namespace, "eth0", nodes[i].Namespace, "eth1")
		}
	}
	management.AddBridge("br0", ports...)
	return collector, nodes
}

// followJoining takes the guide's steps for init, for join and for the map.
func followJoining(t *testing.T, root string, steps []string) {
	collector, nodes := newSite(t, root, 3)
	const strict = "umask 077; " // As some sites give root.

	invitation := regexp.MustCompile(`(?m)^(rackvane join .* --token )(.*)$`).FindStringSubmatch(collector.run(strict + steps[0]))
	if invitation == nil || !strings.Contains(steps[1], invitation[1]) {
		t.Fatalf("init prints %q, and the guide has %q", invitation, steps[1])
	}
	join := strict + "TOKEN=" + invitation[2] + "; " + steps[1]
	for _, node := range nodes {
		requireText(t, node.run(join), "It runs as rackvane-agent")
	}

	awaitMap := func() {
		testenv.Eventually(t, func() error {
			return checkMap(collector.run(steps[2]+"rackvane topology -c /etc/rackvane/client.yaml -o json >map.json"), collector, len(nodes))
		})
	}
	awaitMap()
	checkPageLogin(t, collector, collector.run(steps[2]))
	requireText(t, collector.run("rackvane doctor -c /etc/rackvane/collector.yaml"), "0 broken, 0 warnings")
	requireText(t, nodes[0].run("rackvane doctor -c /etc/rackvane/agent.yaml"), "the collector at 192.0.2.1:9340 answers", "0 broken, 0 warnings")
	collector.run("! runuser -u rackvane -- cat /etc/rackvane/pki/{ca,admin}.key | grep KEY")

	// A repeat touches no file, and restarts nothing.
	const state = "find /etc/rackvane -type f -printf '%p %C@\\n' | sort; cat ../*.pid"
	for m, step := range map[*machine]string{collector: steps[0], nodes[0]: join} {
		before := m.run(state)
		m.run(step)
		if after := m.run(state); after != before {
			t.Errorf("%s changes\n%s\ninto\n%s", step, before, after)
		}
	}

	// A node gets a short certificate. Its agent, which can write only its own state, renews that for a long one.
	reload := func(edit string) {
		collector.run(`sed -i '` + edit + `' /etc/rackvane/collector.yaml; reloads() { grep -c 'read again' ../rackvane-collector.log || true; }
			before=$(reloads); systemctl reload rackvane-collector; while test "$(reloads)" = "$before"; do systemctl is-active rackvane-collector; sleep 0.05; done`)
	}
	reload("s/^join: {/&certificate-life: 8s, /")
	nodes[0].run("rm /var/lib/rackvane/agent/agent.pem; " + join)
	reload("s/certificate-life: 8s, //")

	nextYear := time.Now().Add(300 * 24 * time.Hour)
	testenv.Eventually(t, func() error {
		chain, err := pki.ReadCertificates(filepath.Join(nodes[0].dir, "var/lib/rackvane/agent/agent.pem"))
		if err != nil || chain[0].NotAfter.Before(nextYear) {
			return cmp.Or(err, errors.New("the certificate is not renewed"))
		}

		// Until the agent serves the new one, the end of the old is a finding.
		said := collector.run("export RACKVANE_CONFIG=/etc/rackvane/client.yaml; rackvane check health || true; rackvane target list")
		if strings.Contains(said, "ending-certificate") || strings.Count(said, " fresh ") != len(nodes) {
			return errors.New(said)
		}
		return nil
	})
	requireText(t, nodes[0].run("cat ../rackvane-agent.log"), "certificate renewed")
	awaitMap()
}

// followByHand takes the guide's steps for the certificates, a node, the collector and the map.
func followByHand(t *testing.T, root string, steps []string) {
	collector, nodes := newSite(t, root, 2)
	gpu01, gpu02 := nodes[0], nodes[1]

	collector.run(steps[0])
	// One node has lldpd, which the unit must be able to use.
	gpu02.run(`lldpd -d -O /dev/null >../lldpd.log 2>&1 & echo $! >../lldpd.pid
		until grep -qs 'should resume' ../lldpd.log; do kill -0 $!; sleep 0.05; done`)
	for node, speaker := range map[*machine]string{gpu01: "speaks LLDP itself", gpu02: "goes through lldpd"} {
		node.run(`mkdir pki; cp ../../collector/home/pki/{ca.pem,nodes/$(hostname).pem,nodes/$(hostname).key} pki`)
		requireText(t, node.run(steps[1]), speaker, "held by the running agent", "0 broken, 0 warnings")
	}
	requireText(t, collector.run(steps[2]), "answers, as gpu01", "answers, as gpu02", "0 broken, 0 warnings")
	testenv.Eventually(t, func() error {
		return checkMap(collector.run(steps[3]+"rackvane topology -o json >map.json"), collector, len(nodes))
	})
	requireText(t, collector.run("rackvane doctor -c client.yaml"), "client: 0 broken")
	checkNodesAreNoUsers(collector, steps[0])

	const netRawAndSyslog = "CapEff:\t0000000400002000"
	requireText(t, gpu01.run(`p=/proc/$(cat ../rackvane-agent.pid); cat $p/status; stat -c owner=%U $p; readlink $p/exe`),
		netRawAndSyslog, "owner=rackvane", "/usr/bin/rackvane")
	// As the package's user, doctor can see less, and must not take that for a fault.
	gpu01.run("runuser -u rackvane -- rackvane doctor -c /etc/rackvane/agent.yaml")
	requireText(t, gpu01.run("chgrp root /etc/rackvane/agent.key; ! rackvane doctor -c /etc/rackvane/agent.yaml"), "chgrp rackvane /etc/rackvane/agent.key")
	collector.run(`kill -HUP $(cat ../rackvane-collector.pid)`)
	testenv.Eventually(t, func() error {
		if log := collector.run("cat ../rackvane-collector.log"); !strings.Contains(log, "settings read again") {
			return fmt.Errorf("no reload in %q", log)
		}
		return nil
	})
}

// checkMap requires a chain of so many nodes, with their CPUs, and the cables between them.
func checkMap(table string, collector *machine, nodes int) error {
	type end struct{ Node string }
	var topology struct {
		Nodes []struct {
			ID, Name string
			Compute  struct{ General struct{ Max int } }
		}
		Links []struct{ A, B end }
	}
	if err := json.Unmarshal([]byte(collector.run("cat map.json")), &topology); err != nil {
		return err
	}
	computes := map[string]bool{}
	for _, node := range topology.Nodes {
		computes[node.ID] = node.Compute.General.Max > 0 && strings.HasPrefix(node.Name, "gpu0") && strings.Contains(table, node.Name)
	}
	cables := 0
	for _, link := range topology.Links {
		if link.A != link.B && computes[link.A.Node] && computes[link.B.Node] {
			cables++
		}
	}
	if len(computes) != nodes || cables != nodes-1 {
		return fmt.Errorf("%d cables between compute nodes, and not a chain of %d, in\n%s", cables, nodes, table)
	}
	return nil
}

// checkPageLogin requires that the last line which the guide's step prints opens
// the page and the metrics, and that nothing else does.
func checkPageLogin(t *testing.T, collector *machine, printed string) {
	words := strings.Fields(printed)
	for password, want := range map[string]string{words[len(words)-1]: "200 OK", "": "401 Unauthorized"} {
		login := base64.StdEncoding.EncodeToString([]byte("viewer:" + password))
		for _, path := range []string{"/", "/metrics"} {
			requireText(t, collector.run(fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/8080
				printf 'GET %s HTTP/1.0\r\nHost: localhost\r\nAuthorization: Basic %s\r\n\r\n' >&3; head -1 <&3`, path, login)), want)
		}
	}
}

// checkNodesAreNoUsers makes nodes as the guide does, under the names of users.
func checkNodesAreNoUsers(collector *machine, step string) {
	command := regexp.MustCompile(`(?m)^(rackvane pki .*)gpu01=`).FindStringSubmatch(step)[1]
	for _, name := range []string{"admin", "collector", "controller", "viewer"} {
		collector.run(command + name + "=192.0.2.13")
		asNode := fmt.Sprintf(" --cert pki/nodes/%s.pem --key pki/nodes/%[1]s.key", name)
		for _, ask := range []string{"rackvane topology -c client.yaml", "rackvane neighbors -c client.yaml --server 192.0.2.11:9339"} {
			collector.run(ask + "; ! " + ask + asNode)
		}
	}
}

func checkContents(t *testing.T) {
	requireText(t, shell(t, "/", `rackvane version; stat -c '%n %U:%G %a' /etc/rackvane/{agent.yaml,viewer.password} /var/lib/rackvane/agent
		cd /usr/share; grep -hm1 -e DEFINITIONS -e '^module' -e __start_ snmp/mibs/RACKVANE-MIB.txt rackvane/yang/rackvane-compute.yang bash-completion/completions/rackvane
		ls rackvane/systemd/pool.conf doc/rackvane/rackvane.yaml; dpkg --verify rackvane`),
		"rackvane v", "agent.yaml root:rackvane 640", "viewer.password root:rackvane 640", "/var/lib/rackvane/agent rackvane:rackvane 700",
		"RACKVANE-MIB DEFINITIONS", "module rackvane-compute", "__start_rackvane")
}

func checkUnits(t *testing.T) {
	const verify = "systemd-analyze verify --man=no rackvane-{agent,collector,controller}.service 2>&1 | grep rackvane || true"
	// Exposure is in tenths, on systemd's scale from 0 to 10.
	complaints := shell(t, "/", verify+`
		for role in agent collector controller; do
			systemd-analyze security --offline=true --threshold=30 /usr/lib/systemd/system/rackvane-$role.service >/dev/null
		done
		install -D -m 644 -t /etc/systemd/system/rackvane-agent.service.d /usr/share/rackvane/systemd/*.conf
		`+verify)
	if complaints != "" {
		t.Errorf("systemd-analyze: %s", complaints)
	}
}

// guideSteps returns the commands of the guide's four steps, and then of the four by hand.
func guideSteps(t *testing.T) (steps []string) {
	guide, err := os.ReadFile(testenv.Repo("docs", "install.md"))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		steps = append(steps, block[1])
	}
	if len(steps) != 8 {
		t.Fatalf("the guide has %d steps: %v", len(steps), err)
	}
	return steps
}

// shieldMachine lets the package change only overlays, which end with the test's
// mount namespace. It returns a folder for the test's own files.
func shieldMachine(t *testing.T) string {
	root := netns.PublicDir(t)
	shell(t, "/", `mount -t tmpfs test `+root+`; cd `+root+`
		for dir in etc usr var; do
			mkdir -p upper/$dir work/$dir
			mount -t overlay test -o lowerdir=/$dir,upperdir=$PWD/upper/$dir,workdir=$PWD/work/$dir /$dir
		done
		mount -t tmpfs -o mode=755 test /run
		rm -f /etc/dpkg/dpkg.cfg.d/* # A container image's rules, which leave out documentation.`)
	t.Cleanup(func() { _ = syscall.Unmount(root, syscall.MNT_DETACH) })
	return root
}

// A machine has its own network, host name, settings and state.
type machine struct {
	*netns.Namespace
	t   *testing.T
	dir string
}

func newMachine(t *testing.T, root, name string) *machine {
	m := &machine{Namespace: netns.New(t), t: t, dir: filepath.Join(root, name)}
	shell(t, "/", "mkdir -p "+m.dir+"/home")
	t.Cleanup(m.stopServices)
	return m
}

func (m *machine) run(commands string) string {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "unshare", "--mount", "--uts", "bash", testenv.Repo("testbed", "install", "testdata", "machine.sh"), m.dir, commands)
	var output []byte
	m.Do(func() (err error) {
		if output, err = cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("on %s: %s\n%w\n%s", filepath.Base(m.dir), commands, err, output)
		}
		return nil
	})
	return string(output)
}

func (m *machine) stopServices() {
	files, _ := filepath.Glob(filepath.Join(m.dir, "*.pid"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		if pid, err := strconv.Atoi(strings.TrimSpace(string(content))); err == nil {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
		if log, _ := os.ReadFile(strings.TrimSuffix(file, "pid") + "log"); m.t.Failed() {
			m.t.Logf("%s:\n%s", file, log)
		}
		_ = os.Remove(file)
	}
}

func shell(t *testing.T, dir, commands string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", commands)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", commands, err, output)
	}
	return string(output)
}

func requireText(t *testing.T, output string, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			t.Errorf("no %q in\n%s", text, output)
		}
	}
}
