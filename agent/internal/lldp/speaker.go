package lldp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
)

// Status says how a node speaks at present.
type Status struct {
	// Mode is never Auto.
	Mode    Mode
	Chassis ID
	// Problem says why the node is silent though it should speak.
	Problem string
}

// ChassisText returns the canonical text of the chassis ID.
func (s Status) ChassisText() string { return (&Advertisement{Chassis: s.Chassis}).ChassisText() }

// A signal wakes one waiter. Wake-ups that come faster than it looks coalesce.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// signals wake a Speaker's owner.
type signals struct{ changed, counted signal }

// A backend is one way of speaking.
type backend interface {
	Run(ctx context.Context) error
	Advertise(c compute.Capacity)
	Status() Status
	Ports() []PortStatus
	Neighbors() []*Neighbor
}

const (
	// lookPeriod separates looks at lldpd's socket, which cost one system call.
	// Only a change there, or the end of reviewPeriod, leads to a closer one.
	lookPeriod = time.Second
	// reviewPeriod is also the least time for which auto waits for lldpd's return.
	reviewPeriod = 30 * time.Second
)

// A Speaker speaks LLDP for a node, by itself or through lldpd. It never speaks
// on a port beside lldpd, whichever of them started first.
type Speaker struct {
	config Config
	cli    lldpcli
	signals

	mu       sync.Mutex
	backend  backend
	capacity *compute.Capacity
}

// NewSpeaker returns a speaker, or an error that says why the mode cannot work.
func NewSpeaker(config Config) (*Speaker, error) {
	s := &Speaker{config: config, cli: lldpcli(config.Socket), signals: signals{newSignal(), newSignal()}}
	mode, err := s.choose(context.Background())
	if err != nil {
		return nil, err
	}
	s.backend = s.newBackend(mode, nil)
	if d, ok := s.backend.(*lldpdBackend); ok {
		return s, s.checkLLDPD(d)
	}
	return s, nil
}

// checkLLDPD checks that lldpd can be used, and learns its chassis ID. It need not run yet.
func (s *Speaker) checkLLDPD(d *lldpdBackend) error {
	const remedy = "run as a user who may use lldpcli, or set lldp.mode to off"
	if _, err := exec.LookPath(lldpcliProgram()); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("LLDP goes through lldpd, but lldpcli is not permitted: %s", remedy)
	} else if err != nil {
		return errors.New("LLDP goes through lldpd, but lldpcli is not installed: install it, or change lldp.mode")
	}
	if err := d.readAll(context.Background()); err != nil && s.cli.listening() {
		return fmt.Errorf("LLDP goes through lldpd, but it does not answer (%w): %s", err, remedy)
	}
	return nil
}

// choose returns the mode that suits the settings and the machine now.
func (s *Speaker) choose(ctx context.Context) (Mode, error) {
	switch mode := s.config.Mode; {
	case mode == Off, mode == LLDPD:
		return mode, nil
	case s.config.Network != nil:
		return Native, nil
	case !s.cli.listening():
	case mode == Auto:
		return LLDPD, nil
	default:
		if err := s.checkPortsAreFree(ctx); err != nil {
			return Off, err
		}
	}

	if err := checkPrivilege(); err != nil {
		return Off, err
	}
	return Native, nil
}

func (s *Speaker) checkPortsAreFree(ctx context.Context) error {
	const remedy = "set lldp.mode to auto, or keep lldpd and lldp.interfaces to different ports"
	interfaces, err := s.cli.show(ctx, "interfaces")
	if err != nil {
		return fmt.Errorf("lldpd runs, and does not say on which ports (%w): %s", err, remedy)
	}
	for _, i := range interfaces {
		if i.transmits() && s.config.Interfaces.Match(i.Name) {
			return fmt.Errorf("lldpd speaks on %s already: %s", i.Name, remedy)
		}
	}
	return nil
}

func (s *Speaker) newBackend(mode Mode, problem error) backend {
	switch {
	case problem != nil:
		return &silentBackend{config: s.config, signals: s.signals, problem: problem.Error()}
	case mode == Off:
		return &silentBackend{config: s.config, signals: s.signals}
	case mode == LLDPD:
		return newLLDPDBackend(s.config, s.signals)
	case s.config.Network != nil:
		return newEngine(s.config, s.config.Network, s.signals)
	}
	return newEngine(s.config, newKernelNetwork(s.config.Interfaces, s.config.Log), s.signals)
}

// Run speaks until ctx ends, and then withdraws what it has advertised.
func (s *Speaker) Run(ctx context.Context) error {
	if err := s.config.withdrawStored(ctx); err != nil {
		s.config.Log.Warn("lldpd may still advertise the capacity of an earlier run", "error", err)
	}

	if s.config.Mode == Off || s.config.Mode == LLDPD || s.config.Network != nil {
		return s.current().Run(ctx)
	}

	// Each backend runs until another suits the machine better.
	for {
		backendCtx, stop := context.WithCancel(ctx)
		next := make(chan backend, 1)
		go func() {
			defer stop()
			next <- s.awaitNextBackend(backendCtx)
		}()

		err := s.current().Run(backendCtx)
		stop()
		chosen := <-next
		if err != nil || ctx.Err() != nil {
			return err
		}

		s.config.Log.Warn("LLDP changes its mode, because lldpd has started or stopped", "mode", chosen.Status().Mode, "problem", chosen.Status().Problem)
		s.mu.Lock()
		s.backend = chosen
		if s.capacity != nil {
			chosen.Advertise(*s.capacity)
		}
		s.mu.Unlock()
		s.changed.raise()
	}
}

// awaitNextBackend returns once the current backend no longer suits, or nil when ctx ends.
func (s *Speaker) awaitNextBackend(ctx context.Context) backend {
	ticker := time.NewTicker(lookPeriod)
	defer ticker.Stop()

	var created, review time.Time
	current, missed := s.Status().Mode, false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}

		var modified time.Time
		if info, err := os.Stat(s.cli.socket()); err == nil {
			modified = info.ModTime()
		}
		// A new lldpd needs a moment to find its ports.
		if modified.Equal(created) && time.Now().Before(review) && time.Since(modified).Abs() > 2*settleDelay {
			continue
		}

		created, review = modified, time.Now().Add(reviewPeriod)
		switch mode, err := s.choose(ctx); {
		case mode == current:
			missed = false
		case current == LLDPD && !missed:
			missed = true // it may only be restarting
		default:
			return s.newBackend(mode, err)
		}
	}
}

func (s *Speaker) current() backend {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backend
}

// Advertise sets the node's capacity. A change beyond the dead band is sent at
// once, and any other with the next periodic frame.
func (s *Speaker) Advertise(c compute.Capacity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity = &c
	s.backend.Advertise(c)
}

// Changed delivers a value after the status, the ports or the neighbours may have changed.
func (s *Speaker) Changed() <-chan struct{} { return s.changed }

// Counted delivers a value after a counter may have moved.
func (s *Speaker) Counted() <-chan struct{} { return s.counted }

// Status says how the node speaks.
func (s *Speaker) Status() Status { return s.current().Status() }

// Ports returns the ports, by index.
func (s *Speaker) Ports() []PortStatus { return s.current().Ports() }

// Neighbors returns the neighbours of all ports, by index.
func (s *Speaker) Neighbors() []*Neighbor { return s.current().Neighbors() }
