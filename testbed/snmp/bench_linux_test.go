package snmp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

const agentAddress = "127.0.0.1:1161"

// BenchmarkBulkWalk compares the CPU time that snmpd and the shipped agent spend on each
// varbind of IF-MIB's tables, with 400 ports that have a neighbour each.
func BenchmarkBulkWalk(b *testing.B) {
	const ports = 400
	binary, tools := enterBench(b)
	if binary == "" {
		return
	}

	here := netns.Current(b)
	for i := range ports / 2 {
		netns.Cable(here, fmt.Sprint("a", i), here, fmt.Sprint("b", i))
	}
	snmpd := process{address: snmpdAddress, pids: family(b, tools.snmpd(masterAddress))}
	ours := startAgent(tools, binary, "{mode: native}")
	tools.awaitRows(ours, ".1.3.6.1.2.1.31.1.1.1.6", ports)

	ifMIB := []string{".1.3.6.1.2.1.2.2", ".1.3.6.1.2.1.31.1.1"}
	compare(b, tools, "snmpd", snmpd, ours, map[string]walk{
		"v2c":    {options: v2c + " -Cr25", roots: ifMIB},
		"v2c-10": {options: v2c + " -Cr10", roots: ifMIB},
		"v3":     {options: v3 + " -Cr25", roots: ifMIB},
	})
}

// BenchmarkBulkWalkOfNeighbors is the same for LLDP-MIB, with 48 ports. lldpd
// serves it through snmpd, whose time counts with it.
func BenchmarkBulkWalkOfNeighbors(b *testing.B) {
	const ports = 48
	binary, tools := enterBench(b)
	if binary == "" {
		return
	}

	snmpd := tools.snmpd(masterAddress)
	daemon, socket := lldpd(b, ports/2)
	peer := process{address: snmpdAddress}
	ours := startAgent(tools, binary, "{mode: lldpd, socket: "+socket+"}")
	tools.awaitRows(peer, ".1.0.8802.1.1.2.1.4.1.1.9", ports)
	tools.awaitRows(ours, ".1.0.8802.1.1.2.1.4.1.1.9", ports)
	peer.pids = append(family(b, daemon), snmpd.PID())

	compare(b, tools, "lldpd", peer, ours, map[string]walk{
		"v2c": {options: v2c + " -Cr25", roots: []string{".1.0.8802.1.1.2.1.4"}},
	})
}

// enterBench returns no binary in the process that has run the benchmark in its
// namespaces. Whatever is missing fails the benchmark, as it does a test in CI.
func enterBench(b *testing.B) (binary string, tools netSNMP) {
	b.Setenv("CI", "true")
	binary = fixture.Binary(b)
	if !netns.EnterAsRoot(b) {
		return "", netSNMP{}
	}
	return binary, numericNetSNMP(b)
}

// A process is a server's address, and the processes that work for it.
type process struct {
	address string
	pids    []int
}

func startAgent(tools netSNMP, binary, lldp string) process {
	settings := tools.write("agent.yaml", fmt.Sprintf(`
lldp: %s
snmp:
  listen: %s
  community: lab
  users: [{name: %s, auth: %s, auth-password: %s, priv: %s, priv-password: %s}]
`, lldp, agentAddress, nms.Name, nms.Auth, nms.AuthPassword, nms.Priv, nms.PrivPassword))

	agent := netns.Current(tools.t).Start(binary, "agent", "--config", settings)
	testenv.Eventually(tools.t, func() error { return contains(agent.Output(), agentAddress) })
	return process{address: agentAddress, pids: []int{agent.PID()}}
}

// varbinds walks a subtree, and counts what it holds.
func (n netSNMP) varbinds(of process, options, root string) int {
	output, err := n.run("snmpbulkwalk", options, "-On", of.address, root)
	if err != nil {
		n.t.Fatalf("walking %s at %s: %v\n%.1000s", root, of.address, err, output)
	}
	return strings.Count("\n"+output, "\n"+root+".")
}

func (n netSNMP) awaitRows(of process, column string, want int) {
	testenv.Eventually(n.t, func() error {
		if got := n.varbinds(of, v2c, column); got != want {
			return fmt.Errorf("%s has %d rows of %s, want %d", of.address, got, column, want)
		}
		return nil
	})
}

// A walk is a way to run snmpbulkwalk.
type walk struct {
	options string
	roots   []string
}

// A cost is all the CPU time that a server took while it was walked.
type cost struct {
	cpu      time.Duration
	varbinds int
}

// add walks for a second, so that each server pays for renewing its counters.
func (c *cost) add(b *testing.B, tools netSNMP, of process, w walk) {
	c.cpu -= cpuTime(b, of.pids)
	for start := time.Now(); time.Since(start) < time.Second; {
		for _, root := range w.roots {
			found := tools.varbinds(of, w.options, root)
			if found == 0 {
				b.Fatalf("%s has nothing under %s", of.address, root)
			}
			c.varbinds += found
		}
	}
	c.cpu += cpuTime(b, of.pids)
}

func (c *cost) each() float64 { return float64(c.cpu) / float64(c.varbinds) }

// compare walks both servers by turns, and reports their costs and the ratio.
func compare(b *testing.B, tools netSNMP, peerName string, peer, ours process, walks map[string]walk) {
	type costs struct{ peer, ours cost }
	spent := map[string]*costs{}
	for name := range walks {
		spent[name] = new(costs)
	}

	for b.Loop() {
		for name, w := range walks {
			spent[name].peer.add(b, tools, peer, w)
			spent[name].ours.add(b, tools, ours, w)
		}
	}

	b.ReportMetric(0, "ns/op")
	for name, c := range spent {
		b.ReportMetric(c.peer.each(), name+"-"+peerName+"-ns/varbind")
		b.ReportMetric(c.ours.each(), name+"-rackvane-ns/varbind")
		b.ReportMetric(c.peer.each()/c.ours.each(), name+"-"+peerName+"/rackvane")
	}
}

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
