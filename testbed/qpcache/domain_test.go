package qpcache

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestCollectorSwitchesModeAndNotifies(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	nms, err := net.ListenPacket("udp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	defer nms.Close()
	node := r.agent(r.servers(t.TempDir(), anyPort), simulated(2*time.Second))
	servers := r.servers(t.TempDir(), anyPort)
	servers.SNMP.Notify = []rackvane.SNMPTarget{{Address: nms.LocalAddr().String(), Community: community}}
	domain := r.collector(servers, node.gnmi)

	r.await(domain.Client, "swapping", selected(yang.QpModeSwap))
	r.await(domain.Client, "sharing again", selected(yang.QpModeShare))

	_ = nms.SetReadDeadline(time.Now().Add(time.Minute))
	for packet := make([]byte, 1500); ; {
		n, _, err := nms.ReadFrom(packet)
		if err != nil {
			t.Fatalf("no trap says that the threshold was crossed: %v", err)
		}
		trap, err := (&gosnmp.GoSNMP{Version: gosnmp.Version2c}).UnmarshalTrap(packet[:n], false)
		if err == nil && slices.ContainsFunc(trap.Variables, func(v gosnmp.SnmpPDU) bool {
			const aboveThreshold = ".1.3.6.1.4.1.32473.1.2.1.1.11."
			return strings.HasPrefix(v.Name, aboveThreshold) && v.Value == 1
		}) {
			return
		}
	}
}

func TestPolicyOutlivesEitherSide(t *testing.T) {
	t.Parallel()
	r, agentState, collectorState := newRig(t), t.TempDir(), t.TempDir()
	node := r.agent(r.servers(agentState, anyPort), simulated(time.Hour))
	domain := r.collector(r.servers(collectorState, anyPort), node.gnmi)
	r.set(domain, &yang.QpCachePolicy{Threshold: new(uint32(777))})
	r.set(domain, &yang.QpCacheOverride{Node: new("gpu01"), Mode: yang.QpChoiceSwap})
	obeys := func(nic *yang.QpCacheNic) bool { return selected(yang.QpModeSwap)(nic) && nic.GetThreshold() == 777 }
	r.await(node.Client, "as set", obeys)
	bad := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.QpCachePolicy{Protected: new("a[")})}}
	if err := domain.Edit(t.Context(), bad); !errors.Is(err, mib.ErrInvalid) {
		t.Errorf("a bad pattern: %v", err)
	}

	domain.stop()
	node.stop()
	node = r.agent(r.servers(agentState, anyPort), simulated(time.Hour))
	r.await(node.Client, "as set, with the collector away", obeys)

	node.stop()
	node = r.agent(r.servers(t.TempDir(), anyPort), simulated(time.Hour))
	domain = r.collector(r.servers(collectorState, anyPort), node.gnmi)
	r.await(node.Client, "set again by a restarted collector", obeys)

	node.stop()
	r.await(domain.Client, "stale", (*yang.QpCacheNic).GetStale)
	node = r.agent(r.servers(t.TempDir(), node.gnmi), simulated(time.Hour))
	r.await(node.Client, "set again after losing its state", obeys)
}

func TestCollectorSteersAdmission(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("admission needs Linux")
	}
	t.Parallel()
	r, cfg := newRig(t), simulated(time.Hour)
	cfg.AdmissionSocket = filepath.Join(t.TempDir(), "s")
	domain := r.collector(r.servers(t.TempDir(), anyPort), r.agent(r.servers(t.TempDir(), anyPort), cfg).gnmi)
	admit := func(service string, class qpshare.Class, want qpshare.Action) *qpshare.Ticket {
		t.Helper()
		ticket, got, err := qpshare.Admit(t.Context(), cfg.AdmissionSocket, qpshare.Task{Peer: "gpu02", Service: service, Class: class, QP: "q"})
		if err != nil || got.Action != want {
			t.Fatalf("%s: got %+v, %v", service, got, err)
		}
		t.Cleanup(func() { _ = ticket.Close() })
		return ticket
	}
	admit("train", qpshare.Bulk, qpshare.Create)
	admit("beat", qpshare.Small, qpshare.Share)
	lock := admit("lock-manager", qpshare.Small, qpshare.Share)

	r.set(domain, &yang.QpCachePolicy{Protected: new("lock-*"), Mode: yang.QpChoiceSwap})
	if got, err := lock.Next(t.Context()); got.Action != qpshare.Create {
		t.Errorf("once protected: %+v, %v", got, err)
	}
	r.await(domain.Client, "swapping", selected(yang.QpModeSwap))
	admit("late", qpshare.Small, qpshare.Create)
	testenv.Eventually(t, func() error {
		s := r.await(domain.Client, "swapping", selected(yang.QpModeSwap))
		peer := mib.Get(s, &yang.QpCachePeer{Node: new(chassisID), Nic: new("sim0"), Address: new("gpu02")})
		if peer.GetBulkTasks() != 1 || peer.GetSmallTasks() != 3 || peer.GetSharing() != 1 {
			return fmt.Errorf("%d bulk, %d small, %d sharing", peer.GetBulkTasks(), peer.GetSmallTasks(), peer.GetSharing())
		}
		return nil
	})
}
