// Package systemd_test installs the built .deb in a guest, and runs its units under systemd.
package systemd_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/guest"
)

// patience is for an emulated processor on a busy machine.
const patience = 4 * time.Minute

func TestTheUnitsUnderSystemd(t *testing.T) {
	options := guest.Options{Systemd: true}
	if !guest.Inside() {
		options.Files = []string{buildPackage(t)}
	}
	if !guest.Enter(t, options) {
		return
	}

	t.Setenv("RACKVANE_CONFIG", "/etc/rackvane/client.yaml")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(guest.Run(t, "journalctl", "--no-pager", "--lines=150"))
		}
	})

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{name: "install", run: install},
		{name: "init and join", run: initAndJoin},
		{name: "sandbox", run: checkSandbox},
		{name: "renewal", run: renew},
		{name: "controller", run: startController},
		{name: "Slurm", run: startSlurmAdapter},
		{name: "drop-ins", run: addDropIns},
		{name: "removal", run: remove},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func buildPackage(t *testing.T) string {
	if testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("this builds the amd64 package, and boots a guest")
	}
	testenv.Program(t, "qemu-system-x86_64")

	dist := t.TempDir()
	guest.Run(t, "make", "-s", "-C", testenv.Repo(), "dist", "ARCHES=amd64", "FORMATS=deb", "COMMANDS=rackvane", "DIST="+dist)
	built, _ := filepath.Glob(filepath.Join(dist, "*.deb"))
	if len(built) != 1 {
		t.Fatalf("the packages are %v", built)
	}
	return built[0]
}

func install(t *testing.T) {
	// The guest has the programs of the package passwd, and no record of it.
	shell(t, `/opt/bin/dpkg --force-depends,bad-path --install rackvane_*.deb
		cd /usr/share/rackvane; test -s nms/prometheus-rules.yaml; test -s kubernetes/kustomization.yaml
		test -z "$(systemctl list-units --no-legend --state=active 'rackvane*')"`)
}

// initAndJoin gives the node a neighbour, which runs outside systemd, so that LLDP has to pass the sandbox.
func initAndJoin(t *testing.T) {
	shell(t, `ln /usr/bin/rackvane leaf
		modprobe veth; $IP netns add rack; $IP link add eth0 up type veth peer name swp1 netns rack; $IP -n rack link set swp1 up
		RACKVANE_CONFIG= $IP netns exec rack /payload/leaf agent --state-dir /tmp/leaf --set name=leaf1 --set lldp.interval=2s >/tmp/leaf.log 2>&1 &
		echo $! >/tmp/leaf.pid`)

	invitation := regexp.MustCompile(`(?m)^rackvane join .*`).FindString(shell(t, "rackvane init --address 127.0.0.1:9340"))
	shell(t, invitation+` --name gpu01 --wait `+patience.String()+`
		systemctl is-enabled rackvane-collector; systemctl is-enabled rackvane-agent`)

	await(t, "rackvane topology", `(?s)gpu01 .* serving.*(eth0 +leaf1 +swp1|swp1 +gpu01 +eth0)`)
	shell(t, "kill $(cat /tmp/leaf.pid)")
}

func checkSandbox(t *testing.T) {
	for unit, capabilities := range map[string]string{"agent": "0000000400002000", "collector": "0000000000000000"} {
		process := shell(t, `cd /proc/$(systemctl show --value -p MainPID rackvane-`+unit+`); stat -c owner=%U .; cat status
			touch root/etc/rackvane/written 2>&1 || true`)
		for _, want := range []string{"owner=rackvane", "CapEff:\t" + capabilities, "NoNewPrivs:\t1", "Seccomp:\t2", "Read-only file system"} {
			if !strings.Contains(process, want) {
				t.Errorf("%s: no %q in\n%s", unit, want, process)
			}
		}
	}
}

// renew moves the clock to just before the end of the node's certificate.
func renew(t *testing.T) {
	ends := func() time.Time {
		certificates, err := pki.ReadCertificates("/etc/rackvane/agent.pem")
		if err != nil {
			t.Fatal(err)
		}
		return certificates[0].NotAfter
	}

	first := ends()
	shell(t, fmt.Sprintf("date -s @%d; systemctl reload rackvane-agent", first.Add(-time.Hour).Unix()))
	testenv.Within(t, patience, func() error {
		if !ends().After(first) {
			return fmt.Errorf("the certificate still ends at %s", first)
		}
		return nil
	})
}

func startController(t *testing.T) {
	shell(t, `cd /etc/rackvane; rackvane pki controller slurm
		install -m 640 -g rackvane pki/controller.* .; install -m 600 pki/slurm.* .
		sed -i 's/^users:/&\n  - {name: controller, role: admin}\n  - {name: slurm, role: scheduler}/' collector.yaml
		echo '  - {name: east, address: "localhost:9340"}' >>controller.yaml
		systemctl reload rackvane-collector; systemctl enable --now rackvane-controller`)
	await(t, "rackvane topology --server localhost:9341", `gpu01 .* serving`)
}

// startSlurmAdapter has scripts stand in for Slurm's commands, so it tries the unit alone.
func startSlurmAdapter(t *testing.T) {
	writeScript(t, "sinfo", `touch /etc/slurm/written && ! touch /etc/written && ! cat /etc/rackvane/pki/ca.key && echo 'gpu01|idle|0/1/0/1|||none'`)
	writeScript(t, "squeue", "")
	writeScript(t, "scontrol", "")

	shell(t, `install -d -o rackvane /etc/slurm
		echo 'OPTIONS=--name hall2 --drain' >>/etc/default/rackvane-slurm
		systemctl enable --now rackvane-slurm`)
	await(t, "rackvane sync show", `(?s)hall2.*gpu01`)
}

// addDropIns also has the package's script restart the units, as an upgrade does.
func addDropIns(t *testing.T) {
	writeScript(t, "ibnetdiscover", `true <>/dev/infiniband/umad0 && touch /var/lib/rackvane/collector/swept`)

	// The guest has no udev, so the device gets by hand what infiniband.rules gives it.
	shell(t, `modprobe -a macvlan crc32_generic rdma_rxe ib_umad; rdma link add rxe0 type rxe netdev eth0
		chgrp rackvane /dev/infiniband/umad0; chmod 660 /dev/infiniband/umad0

		for use in agent/pool collector/infiniband controller/low-ports; do
			install -D -m 644 /usr/share/rackvane/systemd/${use#*/}.conf /etc/systemd/system/rackvane-${use%/*}.service.d/${use#*/}.conf
		done
		cd /etc/rackvane
		echo 'pool: {host: true, devices: [{name: net0, backend: macvlan, kind: network, parent: eth0, entities: 1}]}' >>agent.yaml
		sed -i 's/^targets:.*/targets: [{protocol: infiniband, name: compute, errors-command: none}]/' collector.yaml
		echo 'snmp: {listen: "127.0.0.1:161", community: lab}' >>controller.yaml
		/var/lib/dpkg/info/rackvane.postinst configure`)

	await(t, "ls /var/lib/rackvane/collector; netstat -uln", `(?s)swept.*127.0.0.1:161 `)
	await(t, "rackvane pool allocate --id job --host gpu01 --kind network && $IP -d link", `macvlan mode`)
}

func writeScript(t *testing.T, name, script string) {
	if err := os.WriteFile("/usr/bin/"+name, []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
}

func remove(t *testing.T) {
	shell(t, `/opt/bin/dpkg --force-bad-path --remove rackvane
		test -z "$(systemctl list-units --no-legend --state=active 'rackvane*')"
		test -z "$(pidof rackvane)"
		test -s /var/lib/rackvane/collector/fabric.db`)
}

func shell(t *testing.T, commands string) string {
	t.Helper()
	return guest.Run(t, "sh", "-ec", commands)
}

// await repeats commands until they print what matches a pattern.
func await(t *testing.T, commands, pattern string) {
	t.Helper()
	testenv.Within(t, patience, func() error {
		output, err := exec.CommandContext(t.Context(), "sh", "-ec", commands).CombinedOutput()
		if err != nil || !regexp.MustCompile(pattern).Match(output) {
			time.Sleep(time.Second) // Each try takes the one processor from the units.
			return fmt.Errorf("%s: no %q in %q (%w)", commands, pattern, output, err)
		}
		return nil
	})
}
