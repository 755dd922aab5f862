// Package rdma samples the queue pairs of Linux's RDMA devices.
package rdma

import (
	"os"
	"path/filepath"

	"github.com/mdlayher/netlink"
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
}

// A Sampler turns the sequence numbers of successive samples into traffic.
type Sampler struct {
	root  string
	namer *Namer
	dial  func() (conn, error)
	last  map[device]map[uint32]resource
}

// NewSampler returns a sampler of this machine.
func NewSampler(namer *Namer) *Sampler {
	const netlinkRDMA = 20
	return &Sampler{root: "/", namer: namer, dial: func() (conn, error) { return netlink.Dial(netlinkRDMA, nil) }}
}

// Sample lists the devices. A host without RDMA has none.
func (s *Sampler) Sample() ([]Device, error) {
	last := s.last
	s.last = map[device]map[uint32]resource{}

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
		sampled[i].Name = d.name
		sampled[i].Pairs, sampled[i].Err = s.sampleDevice(c, d, last[d])
	}
	return sampled, nil
}

func (s *Sampler) sampleDevice(c conn, d device, last map[uint32]resource) ([]QP, error) {
	resources, err := listResources(c, cmdGetPairs, d)
	if err != nil {
		return nil, err
	}

	connections, err := listResources(c, cmdGetConnections, d)
	if err != nil {
		return nil, err
	}

	peers := make(map[uint32]string, len(connections))
	for _, r := range connections {
		if r.number != 0 && r.destination.IsValid() && !r.destination.IsUnspecified() {
			peers[r.number] = r.destination.String()
		}
	}

	qps, now, services := make([]QP, 0, len(resources)), make(map[uint32]resource, len(resources)), map[owner]string{}
	for _, r := range resources {
		if _, repeated := now[r.number]; repeated {
			continue // each port has its own QPs 0 and 1
		}
		now[r.number] = r

		o := owner{r.pid, r.kernelName}
		if services[o] == "" {
			services[o] = s.namer.name(s.root, o)
		}

		qp := QP{Number: r.number, Service: services[o], Peer: peers[r.number], PID: r.pid}
		if before, ok := last[r.number]; ok && before.identity == r.identity {
			qp.Packets = advance(before.sendPSN, r.sendPSN) + advance(before.receivePSN, r.receivePSN)
		}
		qps = append(qps, qp)
	}

	s.last[d] = now
	return qps, nil
}

// advance returns how far a 24-bit sequence number has moved. A small step
// back is a retransmission, not sixteen million packets.
func advance(before, after uint32) uint64 {
	const modulus, maxRewind = 1 << 24, 1 << 16
	if step := (after - before) % modulus; step < modulus-maxRewind {
		return uint64(step)
	}
	return 1
}
