package southbound

import (
	"context"
	"errors"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
)

// A Supervisor keeps each of its targets' data in a store, under the target's
// address, and reconnects for as long as it runs. A silent target keeps its last
// rows, with a Contact that is not fresh.
type Supervisor struct {
	drivers *drivers
	store   *mib.Store
	query   Query

	setting sync.Mutex      // Serialises changes to the set of targets.
	ctx     context.Context // Set, under setting, once Run is called.

	mu        sync.RWMutex
	followers map[string]*follower
}

// NewSupervisor returns a supervisor, without targets, that reads what query selects.
func NewSupervisor(cfg Config, store *mib.Store, query Query) (*Supervisor, error) {
	protocols, err := newDrivers(cfg)
	if err != nil {
		return nil, err
	}
	return &Supervisor{drivers: protocols, store: store, query: query}, nil
}

// Check reports whether SetTargets would take a target.
func (s *Supervisor) Check(target rackvane.Target) error { return s.drivers.check(target) }

// SetTargets makes these the targets, or on an error changes nothing. One that
// stays as it was is not disturbed; one that goes leaves nothing in the store.
func (s *Supervisor) SetTargets(targets []rackvane.Target) error {
	s.setting.Lock()
	defer s.setting.Unlock()

	old := s.followers
	wanted, err := s.plan(targets)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.followers = wanted
	s.mu.Unlock()

	var stopping sync.WaitGroup
	for address, f := range old {
		if wanted[address] != f {
			stopping.Go(f.stop)
		}
	}
	stopping.Wait()

	for address := range old {
		if wanted[address] == nil {
			s.store.Publish(address, nil)
		}
	}

	for address, f := range wanted {
		if old[address] != f {
			f.markSilent("")
			if s.ctx != nil {
				f.start(s.ctx)
			}
		}
	}
	return nil
}

// plan returns a follower for each target: the present one, or one not started.
func (s *Supervisor) plan(targets []rackvane.Target) (map[string]*follower, error) {
	wanted := make(map[string]*follower, len(targets))
	for _, target := range targets {
		target = Addressed(target)

		var f *follower
		var err error
		if wanted[target.Address] != nil {
			err = listedTwice(target)
		} else {
			f, err = s.follower(target)
		}
		if err != nil {
			maps.DeleteFunc(wanted, func(address string, f *follower) bool { return s.followers[address] == f })
			for _, unused := range wanted {
				unused.stop()
			}
			return nil, err
		}
		wanted[target.Address] = f
	}
	return wanted, nil
}

func (s *Supervisor) follower(target rackvane.Target) (*follower, error) {
	target, err := resolve(target)
	if err != nil {
		return nil, err
	}

	if present := s.followers[target.Address]; present != nil && present.target == target {
		return present, nil
	}
	opened, err := s.drivers.open(target)
	if err != nil {
		return nil, err
	}
	return &follower{target: target, session: opened, query: s.query, store: s.store, log: s.drivers.Log}, nil
}

// Edit writes to the target at an address. A refusal matches one of mib's
// reasons in errors.Is.
func (s *Supervisor) Edit(ctx context.Context, address string, edit mib.Edit) error {
	s.mu.RLock()
	f := s.followers[address]
	s.mu.RUnlock()
	if f == nil {
		return mib.Refuse(mib.ErrUnavailable, "%s is not a target", address)
	}
	return f.session.Edit(ctx, edit)
}

// Reload puts new certificates in force. It ends the gNMI connections to targets
// whose authority has been removed.
func (s *Supervisor) Reload(files rackvane.TLS) error { return s.drivers.keyring.Reload(files, nil) }

// Run follows the targets until ctx ends, and then closes the supervisor.
func (s *Supervisor) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, driver := range s.drivers.byProtocol {
		if worker, ok := driver.(background); ok {
			group.Go(func() error { return worker.Run(ctx) })
		}
	}

	s.setting.Lock()
	s.ctx = ctx
	for _, f := range s.followers {
		f.start(ctx)
	}
	s.setting.Unlock()

	<-ctx.Done()
	return errors.Join(group.Wait(), s.Close())
}

// Close frees the connections and the trap port. The store keeps its data.
func (s *Supervisor) Close() error {
	s.setting.Lock()
	defer s.setting.Unlock()
	var stopping sync.WaitGroup
	for _, f := range s.followers {
		stopping.Go(f.stop)
	}
	stopping.Wait()

	var failures []error
	for _, driver := range s.drivers.byProtocol {
		if worker, ok := driver.(background); ok {
			failures = append(failures, worker.Close())
		}
	}
	return errors.Join(failures...)
}
