package qpcache

import (
	"errors"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
)

const (
	// A step of a sequence number accounts for a packet and its acknowledgement. Twice
	// that leaves room for retransmissions, and for the time that a listing takes.
	packetsPerStep = 4
	// backgroundRate, in packets a second, is left to management and other datagrams.
	backgroundRate = 1000

	// An unexplained sample adds two to the doubt, and any other takes one off. So three
	// in a row make a NIC blind, and traffic that comes in bursts keeps it so.
	blindDoubt, maxDoubt = 5, 14
)

var (
	errUnexplained = errors.New("the listed QPs do not explain the port's packets, so activity is not known: " +
		"QPs may be made through DEVX, as by UCX and NVSHMEM, or give no sequence numbers")
	errUncounted = errors.New("the driver gives neither sequence numbers nor packet counters, so activity is not known")
)

// sight judges whether the kernel's list of QPs shows a NIC's traffic.
type sight struct {
	doubt  int
	reason error
}

// judge takes a sample, and returns why the NIC is blind, or nil.
func (s *sight) judge(device rdma.Device, elapsed time.Duration) error {
	switch {
	case device.Uncounted:
		s.doubt, s.reason = min(s.doubt+2, maxDoubt), errUncounted
	case perSecond(unexplained(device), elapsed) > backgroundRate:
		s.doubt, s.reason = min(s.doubt+2, maxDoubt), errUnexplained
	default:
		s.doubt = max(s.doubt-1, 0)
	}

	if s.doubt < blindDoubt {
		return nil
	}
	return s.reason
}

func unexplained(device rdma.Device) uint64 {
	return device.PortPackets - min(device.PortPackets, packetsPerStep*device.ListedPackets())
}
