package qpcache

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/guest"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// guestAddress is on a dummy link in the guest, which has no network card.
const guestAddress = "192.0.2.1"

// softRoCE makes the device rxe0.
func softRoCE(t testing.TB) {
	guest.Run(t, "modprobe", "-a", "crc32_generic", "dummy", "rdma_rxe", "ib_uverbs", "rdma_ucm")
	guest.Run(t, "ip", "link", "add", "d0", "up", "type", "dummy")
	guest.Run(t, "ip", "address", "add", guestAddress+"/24", "dev", "d0")
	guest.Run(t, "rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "d0")
}

// perftest runs ib_write_bw in a control group of its own.
func perftest(ctx context.Context, t testing.TB, cgroup string, args ...string) *exec.Cmd {
	dir := "/sys/fs/cgroup/" + cgroup
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	group, err := os.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	cmd := exec.CommandContext(ctx, "ib_write_bw", append(strings.Fields("-d rxe0 -x 1 -F -s 64 -t 2 -Q 1 -n 100000000"), args...)...)
	cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(group.Fd())}, t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

// listening waits until a program's list of listeners has the one wanted.
func listening(t testing.TB, want, program string, args ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if out := guest.Run(t, program, args...); !strings.Contains(out, want) {
			return fmt.Errorf("no %q in %q", want, out)
		}
		return nil
	})
}

// hideTraffic makes the port count packets that no QP has. Soft-RoCE lists all its QPs.
func hideTraffic(r rig, domain role) {
	const counter = "/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts"
	standIn, err := os.CreateTemp(r.TempDir(), "")
	if err != nil {
		r.Fatal(err)
	}
	defer standIn.Close()
	guest.Run(r, "mount", "--bind", standIn.Name(), counter)
	defer guest.Run(r, "umount", "-l", counter)

	start := time.Now()
	r.await(domain.Client, "blind", func(nic *yang.QpCacheNic) bool {
		_, _ = standIn.WriteAt(fmt.Append(nil, time.Since(start).Microseconds()), 0)
		return strings.Contains(nic.GetProblem(), "do not explain") && nic.Activity == nil
	})
}

func TestSoftRoCE(t *testing.T) {
	if !guest.Enter(t, withVerbs(t)) {
		return
	}
	r := newRig(t)
	node := r.agent(r.servers(t.TempDir(), anyPort), rackvane.QPCache{
		Capacity: 128,
		Services: []rackvane.ServiceRule{{Name: "job-${1}", Cgroup: `job_(\d+)`, Process: "^ib_write_bw$"}},
	})
	domain := r.collector(r.servers(t.TempDir(), anyPort), node.gnmi)
	r.set(domain, &yang.QpCachePolicy{Threshold: new(uint32(20))}) // an emulated CPU is slow
	service := func(s *mib.Snapshot, name string) *yang.QpCacheService {
		return mib.Get(s, &yang.QpCacheService{Node: new(chassisID), Nic: new("rxe0"), Name: &name})
	}

	softRoCE(t)
	r.await(domain.Client, "found, and sharing", selected(yang.QpModeShare))
	if _, err := exec.LookPath(verbsTests); err == nil {
		t.Run("verbs", testVerbs)
	}

	load, endLoad := context.WithCancel(t.Context())
	defer endLoad()
	perftest(load, t, "job_1", "-q", "256")
	listening(t, ":18515", "netstat", "-ltn")
	writer := perftest(load, t, "job_2", "-q", "256", guestAddress)
	busy := func(nic *yang.QpCacheNic) bool {
		return selected(yang.QpModeSwap)(nic) && nic.GetAboveThreshold() && nic.GetQps() == 513 && nic.GetActiveQps() == 512 &&
			nic.Source == yang.QpSourceEstimated && nic.Driver == yang.QpDriverAdvice && nic.Problem == nil
	}
	r.await(domain.Client, "busy", busy)
	for name, server := range map[string]*southbound.Client{
		"the agent over gNMI":     node.Client,
		"the collector over gNMI": domain.Client,
		"the agent over SNMP":     r.client(rackvane.Target{Address: node.snmp, Protocol: "snmp", Community: community}),
		"the collector over SNMP": r.client(rackvane.Target{Address: domain.snmp, Protocol: "snmp", Community: community}),
	} {
		testenv.Eventually(t, func() error {
			s := r.await(server, "busy on "+name, busy)
			target, source, kernel := service(s, "job-1"), service(s, "job-2"), service(s, "ib_core")
			if target.GetActiveQps() != 256 || source.GetActiveQps() != 256 || source.GetActivity() == 0 || kernel.GetQps() != 1 || kernel.GetActiveQps() != 0 {
				return fmt.Errorf("%s: %d, %d and %d QPs are active", name, target.GetActiveQps(), source.GetActiveQps(), kernel.GetActiveQps())
			}
			t.Logf("%s: job-2 sends %d packets a second", name, source.GetRate())
			return nil
		})
	}

	_ = writer.Process.Signal(syscall.SIGSTOP)
	r.await(domain.Client, "idle, with its QPs", func(nic *yang.QpCacheNic) bool {
		return selected(yang.QpModeShare)(nic) && nic.GetQps() == 513 && nic.GetActiveQps() == 0
	})
	endLoad()
	r.await(domain.Client, "without them", func(nic *yang.QpCacheNic) bool { return nic.GetQps() == 1 })

	hideTraffic(r, domain)

	// Connections through rdma_cm name their peer, and a process that no rule matches its service.
	perftest(t.Context(), t, "other_1", "-R", "-p", "18600")
	listening(t, "LISTEN", "rdma", "resource", "show", "cm_id")
	perftest(t.Context(), t, "other_2", "-R", "-p", "18600", guestAddress)
	testenv.Eventually(t, func() error {
		s := r.await(node.Client, "there", func(*yang.QpCacheNic) bool { return true })
		peer := mib.Get(s, &yang.QpCachePeer{Node: new(chassisID), Nic: new("rxe0"), Address: new(guestAddress)})
		if peer.GetRate() == 0 || service(s, "ib_write_bw").GetActiveQps() < 2 {
			return fmt.Errorf("%d QPs to the peer, at %d packets a second", peer.GetQps(), peer.GetRate())
		}
		return nil
	})
}
