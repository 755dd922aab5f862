package lldp

import (
	"context"
	"sync"

	"github.com/rackvane/rackvane/internal/domain/compute"
)

// A silentBackend is that of a node that does not speak. It still lists the ports,
// which needs no privilege, since IF-MIB is made of them.
type silentBackend struct {
	config Config
	signals
	problem string

	mu    sync.Mutex
	ports []PortStatus
}

func (*silentBackend) Advertise(compute.Capacity) {}
func (*silentBackend) Neighbors() []*Neighbor     { return nil }
func (s *silentBackend) Status() Status {
	return Status{Mode: Off, Chassis: s.config.chassisID(), Problem: s.problem}
}

func (s *silentBackend) Ports() []PortStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ports
}

func (s *silentBackend) Run(ctx context.Context) error {
	linksChanged := newSignal()
	if !s.config.Simulated && s.config.Network == nil {
		// With LLDP off the agent must run even where netlink is forbidden.
		if stop, err := watchLinks(linksChanged); err == nil {
			defer stop()
			linksChanged.raise()
		}
	}

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-linksChanged:
			s.list()
		}
	}
}

func (s *silentBackend) list() {
	links, err := listLinks()
	if err != nil {
		s.config.Log.Warn("cannot list the ports", "error", err)
		return
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = nil
	for _, l := range links {
		if s.config.Interfaces.choose(&l) {
			s.ports = append(s.ports, PortStatus{Port: l.Port})
		}
	}
	s.changed.raise()
}
