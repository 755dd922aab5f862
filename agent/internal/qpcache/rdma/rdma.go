// Package rdma samples the queue pairs of Linux's RDMA devices.
package rdma

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mdlayher/netlink"
)

const (
	psnModulus = 1 << 24
	// probeTime is too short for a sequence number to wrap, at any NIC's rate.
	probeTime = 10 * time.Millisecond
)

// A QP is a queue pair in one sample.
type QP struct {
	Number  uint32
	Service string
	Peer    string // empty where unknown
	PID     uint32 // 0 for the kernel's
	Packets uint64 // sent and received since the sample before
}

// A Device is an RDMA device in one sample.
type Device struct {
	Name  string
	Pairs []QP
	Err   error // why its QPs could not be listed

	// PortPackets is what its ports have carried since the sample before, or 0 if that is not known.
	PortPackets uint64
	// Uncounted is true if it has connected QPs, but neither sequence numbers nor port counters.
	Uncounted bool
}

// ListedPackets returns the traffic of all its QPs.
func (d Device) ListedPackets() (sum uint64) {
	for _, qp := range d.Pairs {
		sum += qp.Packets
	}
	return sum
}

// A listing is a device's counts at one time.
type listing struct {
	port  *uint64
	pairs map[uint32]resource
	order []uint32
}

// portSince returns 0 for a counter that is absent or was reset.
func (l listing) portSince(before listing) uint64 {
	if l.port == nil || before.port == nil || *l.port < *before.port {
		return 0
	}
	return *l.port - *before.port
}

// pairSince returns 0 for a QP that was not there, as it is now, both times.
func (l listing) pairSince(before listing, number uint32) uint64 {
	was, listed := before.pairs[number]
	is, stillListed := l.pairs[number]
	if !listed || !stillListed || was.identity != is.identity {
		return 0
	}
	return advance(was.sendPSN, is.sendPSN) + advance(was.receivePSN, is.receivePSN)
}

// uncounted reports whether processes have connected QPs of which nothing can be told.
func (l listing) uncounted() bool {
	connected := func(number uint32) bool { return l.pairs[number].pid != 0 && l.pairs[number].state == stateReadyToSend }
	numbered := func(number uint32) bool { return l.pairs[number].sendPSN|l.pairs[number].receivePSN != 0 }
	return l.port == nil && slices.ContainsFunc(l.order, connected) && !slices.ContainsFunc(l.order, numbered)
}

// A Sampler turns the sequence numbers of successive samples into traffic.
type Sampler struct {
	root  string
	namer *Namer
	dial  func() (conn, error)
	last  map[device]listing
}

// NewSampler returns a sampler of this machine.
func NewSampler(namer *Namer) *Sampler {
	const netlinkRDMA = 20
	dial := func() (conn, error) {
		return netlink.Dial(netlinkRDMA, &netlink.Config{MessageBufferSize: replyBuffer})
	}
	return &Sampler{root: "/", namer: namer, dial: dial}
}

// Sample lists the devices. A host without RDMA has none.
func (s *Sampler) Sample() ([]Device, error) {
	last := s.last
	s.last = map[device]listing{}

	// Asking over netlink would make the kernel try to load RDMA's modules.
	if entries, _ := os.ReadDir(filepath.Join(s.root, "sys/class/infiniband")); len(entries) == 0 {
		return nil, nil
	}

	c, err := s.dial()
	if err != nil {
		return nil, err
	}
	defer c.Close()

	devices, err := listDevices(c)
	if err != nil {
		return nil, err
	}

	sampled := make([]Device, len(devices))
	for i, d := range devices {
		sampled[i], err = s.sampleDevice(c, d, last[d])
		sampled[i].Name, sampled[i].Err = d.name, err
	}
	return sampled, nil
}

func (s *Sampler) list(c conn, d device) (listing, error) {
	port := portPackets(s.root, d.name)
	resources, err := listResources(c, cmdGetPairs, d)

	l := listing{port: port, pairs: make(map[uint32]resource, len(resources))}
	for _, r := range resources {
		if _, repeated := l.pairs[r.number]; !repeated { // each port has its own QPs 0 and 1
			l.pairs[r.number], l.order = r, append(l.order, r.number)
		}
	}
	return l, err
}

func (s *Sampler) sampleDevice(c conn, d device, last listing) (Device, error) {
	now, err := s.list(c, d)
	if err != nil {
		return Device{}, err
	}

	connections, err := listResources(c, cmdGetConnections, d)
	if err != nil {
		return Device{}, err
	}

	peers := make(map[uint32]string, len(connections))
	for _, r := range connections {
		if r.number != 0 && r.destination.IsValid() && !r.destination.IsUnspecified() {
			peers[r.number] = r.destination.String()
		}
	}

	sampled := Device{Pairs: make([]QP, len(now.order)), PortPackets: now.portSince(last), Uncounted: now.uncounted()}
	users := map[owner]user{}
	for i, number := range now.order {
		o := owner{now.pairs[number].pid, now.pairs[number].kernelName}
		if users[o].service == "" {
			users[o] = s.namer.identify(s.root, o)
		}
		sampled.Pairs[i] = QP{
			Number: number, Service: users[o].service, PID: users[o].pid, Peer: peers[number], Packets: now.pairSince(last, number),
		}
	}

	s.last[d] = now

	// A wrap hides a whole lap of packets, and more than acknowledgements account for.
	if listed := sampled.ListedPackets(); sampled.PortPackets < listed+max(listed, psnModulus) {
		return sampled, nil
	}

	time.Sleep(probeTime)
	probe, err := s.list(c, d)
	if err != nil {
		return Device{}, err
	}
	sampled.unwrap(now, probe)
	return sampled, nil
}

// unwrap restores the whole laps that sequence numbers made between two samples. A
// probe that follows at once shows what share of the port's packets each QP has.
func (d *Device) unwrap(now, probe listing) {
	port := probe.portSince(now)
	if port == 0 {
		d.PortPackets = 0 // The traffic has stopped, and cannot be told from hidden QPs'.
		return
	}

	for i, qp := range d.Pairs {
		share := min(float64(probe.pairSince(now, qp.Number))/float64(port), 1)
		if laps := math.Round((share*float64(d.PortPackets) - float64(qp.Packets)) / psnModulus); laps > 0 {
			d.Pairs[i].Packets += uint64(laps) * psnModulus
		}
	}
}

// advance returns how far a 24-bit sequence number has moved. A small step
// back is a retransmission, not sixteen million packets.
func advance(before, after uint32) uint64 {
	const maxRewind = 1 << 16
	if step := (after - before) % psnModulus; step < psnModulus-maxRewind {
		return uint64(step)
	}
	return 1
}
