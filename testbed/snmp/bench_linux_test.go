package snmp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

const (
	benchPorts     = 48
	benchAddress   = "127.0.0.1:1161"
	serverVariable = "RACKVANETEST_SNMP_SERVER"
)

// BenchmarkBulkWalk compares the CPU time that server processes spend on each
// varbind, for 48 ports with a neighbour each and 25 repetitions a request.
// snmpd serves IF-MIB's tables, and lldpd serves LLDP-MIB through snmpd, whose
// time counts with it. An agent beside lldpd serves each of those, and its own MIB.
func BenchmarkBulkWalk(b *testing.B) {
	if socket := os.Getenv(serverVariable); socket != "" {
		cfg := listening()
		cfg.Listen = benchAddress
		realAgent(b, cfg, rackvane.LLDP{Mode: "lldpd", Socket: socket})
		fmt.Println("serving")
		select {} // until the benchmark kills this process
	}
	if !netns.EnterAsRoot(b) {
		return
	}
	tools := newNetSNMP(b, 0)
	snmpd := tools.snmpd(masterAddress)
	peer, socket := lldpd(b, benchPorts/2)
	self, err := os.Executable()
	check(b, err)
	ours := netns.Current(b).Start("env", serverVariable+"="+socket, self, "-test.run=^$", "-test.bench=^BenchmarkBulkWalk$")
	testenv.Eventually(b, func() error {
		for _, server := range []string{snmpdAddress, benchAddress} {
			names, _ := tools.run("snmpbulkwalk", v2c, server, ".1.0.8802.1.1.2.1.4.1.1.9")
			if n := strings.Count(names, "STRING"); n != benchPorts {
				return fmt.Errorf("%s has %d neighbours", server, n)
			}
		}
		return contains(ours.Output(), "serving")
	})

	ifMIB := []string{".1.3.6.1.2.1.2.2", ".1.3.6.1.2.1.31.1.1"}
	lldpMIB, ownMIB := []string{".1.0.8802.1.1.2.1.4"}, []string{".1.3.6.1.4.1.32473.1"}
	toSnmpd, toUs, securely := dial(b, snmpdAddress), dial(b, benchAddress), dial(b, benchAddress)
	snmpwire.User(nms).Configure(securely)
	securely.MsgFlags |= gosnmp.Reportable
	us := family(b, ours)
	walks := map[string]*walk{
		"snmpd":    {client: toSnmpd, roots: ifMIB, pids: family(b, snmpd)},
		"lldpd":    {client: toSnmpd, roots: lldpMIB, pids: append(family(b, peer), snmpd.PID())},
		"if-mib":   {client: toUs, roots: ifMIB, pids: us},
		"lldp-mib": {client: toUs, roots: lldpMIB, pids: us},
		"model":    {client: toUs, roots: ownMIB, pids: us},
		"model-v3": {client: securely, roots: ownMIB, pids: us},
	}
	for b.Loop() {
		for _, w := range walks {
			w.run(b)
		}
	}
	for name, w := range walks {
		b.ReportMetric(w.cost(), name+"-ns/varbind")
	}
	b.ReportMetric(walks["snmpd"].cost()/walks["if-mib"].cost(), "snmpd/rackvane")
	b.ReportMetric(walks["lldpd"].cost()/walks["lldp-mib"].cost(), "lldpd/rackvane")
}

type walk struct {
	client   *gosnmp.GoSNMP
	roots    []string
	pids     []int
	cpu      time.Duration
	varbinds int
}

func (w *walk) run(b *testing.B) {
	w.client.MaxRepetitions = 25
	w.cpu -= cpuTime(b, w.pids)
	for _, root := range w.roots {
		check(b, w.client.BulkWalk(root, func(gosnmp.SnmpPDU) error { w.varbinds++; return nil }))
	}
	w.cpu += cpuTime(b, w.pids)
}

func (w *walk) cost() float64 { return float64(w.cpu) / float64(w.varbinds) }

// family returns the IDs of a process and its children.
func family(b *testing.B, p *netns.Process) (pids []int) {
	all, err := procfs.AllProcs()
	check(b, err)
	for _, candidate := range all {
		if stat, err := candidate.Stat(); err == nil && stat.PGRP == p.PID() && stat.State != "Z" {
			pids = append(pids, candidate.PID)
		}
	}
	return pids
}

// cpuTime returns the user and system time of all threads of the processes.
func cpuTime(b *testing.B, pids []int) (sum time.Duration) {
	for _, pid := range pids {
		var now unix.Timespec
		check(b, unix.ClockGettime(int32(^pid<<3|2), &now)) // as clock_getcpuclockid(3)
		sum += time.Duration(now.Nano())
	}
	return sum
}
