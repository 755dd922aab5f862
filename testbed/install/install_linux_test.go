// Package install_test follows docs/install.md with the built .deb.
package install_test

import (
	"encoding/base64"
	"encoding/json"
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

	collector, gpu01, gpu02 := newMachine(t, root, "collector"), newMachine(t, root, "gpu01"), newMachine(t, root, "gpu02")
	management := netns.New(t)
	for m, address := range map[*machine]string{collector: "192.0.2.1/24", gpu01: "192.0.2.11/24", gpu02: "192.0.2.12/24"} {
		netns.Cable(m.Namespace, "mgmt0", management, filepath.Base(m.dir))
		m.AddAddress("mgmt0", address)
	}
	management.AddBridge("br0", "collector", "gpu01", "gpu02")
	netns.Cable(gpu01.Namespace, "eth0", gpu02.Namespace, "eth1")

	collector.run(steps[1])
	// One node has lldpd, which the unit must be able to use.
	gpu02.run(`lldpd -d -O /dev/null >../lldpd.log 2>&1 & echo $! >../lldpd.pid
		until grep -qs 'should resume' ../lldpd.log; do kill -0 $!; sleep 0.05; done`)
	for node, speaker := range map[*machine]string{gpu01: "speaks LLDP itself", gpu02: "goes through lldpd"} {
		node.run(`mkdir pki; cp ../../collector/home/pki/{ca.pem,nodes/$(hostname).pem,nodes/$(hostname).key} pki`)
		requireText(t, node.run(steps[2]), speaker, "held by the running agent", "0 broken, 0 warnings")
	}
	requireText(t, collector.run(steps[3]), "answers, as gpu01", "answers, as gpu02", "0 broken, 0 warnings")
	testenv.Eventually(t, func() error {
		return checkMap(collector.run(steps[4]+"rackvane topology -o json >map.json"), collector)
	})
	requireText(t, collector.run("rackvane doctor -c client.yaml"), "client: 0 broken")
	checkPageLogin(t, collector, collector.run(steps[4]))
	checkNodesAreNoUsers(collector, steps[1])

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

	for _, m := range []*machine{collector, gpu01, gpu02} {
		m.stopServices()
	}
	shell(t, "/", `dpkg --purge rackvane
		for path in /usr/bin/rackvane /etc/rackvane /usr/share/rackvane /usr/lib/systemd/system/rackvane*; do test ! -e $path; done`)
}

// checkMap requires both nodes, with their CPUs, and the cable between them.
func checkMap(table string, collector *machine) error {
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
	for _, link := range topology.Links {
		if link.A != link.B && computes[link.A.Node] && computes[link.B.Node] {
			return nil
		}
	}
	return fmt.Errorf("no cable between two compute nodes in\n%s", table)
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

// guideSteps returns the commands of the guide's five steps.
func guideSteps(t *testing.T) (steps []string) {
	guide, err := os.ReadFile(testenv.Repo("docs", "install.md"))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		steps = append(steps, block[1])
	}
	if len(steps) != 5 {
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
	shell(t, root, "mkdir -p "+name+"/home")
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
