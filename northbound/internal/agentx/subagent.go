// Package agentx is a read-only AgentX subagent (RFC 2741), through which a
// master such as snmpd serves our objects under its own port and users.
package agentx

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/northbound/internal/objects"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second

	// lowestPriority makes whoever else registers a subtree win it, before or
	// after us, and lets it fall back to us when they leave.
	lowestPriority = 255
)

// An Address is where a master listens.
type Address struct{ network, address string }

// ParseAddress reads an address as snmpd's agentXSocket spells it.
func ParseAddress(s string) (Address, error) {
	scheme, rest, _ := strings.Cut(s, ":")
	scheme = strings.ToLower(scheme)
	switch {
	case strings.HasPrefix(s, "/"):
		return Address{"unix", s}, nil
	case scheme == "unix" && rest != "":
		return Address{"unix", rest}, nil
	case scheme != "tcp" && scheme != "tcp6":
		rest = s
	}

	host, port, err := net.SplitHostPort(rest)
	if n, _ := strconv.ParseUint(port, 10, 64); err != nil || host == "" || n == 0 || n > 0xffff {
		return Address{}, fmt.Errorf("%q must be tcp:HOST:PORT, unix:PATH or an absolute path", s)
	}
	return Address{"tcp", rest}, nil
}

func (a Address) String() string { return a.network + ":" + a.address }

// A Subagent keeps its subtrees registered with a master.
type Subagent struct {
	Master   Address
	ID       snmpwire.OID
	Subtrees []snmpwire.OID
	View     func() objects.View
	// Next waits for a notification to pass on, and returns nil once its context
	// has ended. It is called only while the master is there.
	Next func(context.Context) []snmpwire.Varbind
	Log  *slog.Logger
}

// Run serves until ctx ends. A master may be absent, and come and go.
func (a *Subagent) Run(ctx context.Context) error {
	var logged string
	retry := backoff.Backoff{Min: firstRetry, Max: lastRetry}
	for {
		began := time.Now()
		err := a.connect(ctx, func() {
			a.Log.Info("serving through AgentX", "master", a.Master)
			logged = ""
		})
		if ctx.Err() != nil {
			return nil
		}

		if err.Error() != logged {
			logged = err.Error()
			a.Log.Warn(`no AgentX session, retrying; snmpd needs "master agentx" and an agentXSocket that we may open`, "master", a.Master, "reason", err)
		}

		if time.Since(began) > lastRetry {
			retry.Reset()
		}
		if !retry.Wait(ctx) {
			return nil
		}
	}
}

// connect holds one session, and says why it ended.
func (a *Subagent) connect(ctx context.Context, registered func()) error {
	conn, err := (&net.Dialer{Timeout: masterTimeout}).DialContext(ctx, a.Master.network, a.Master.address)
	if err != nil {
		return err
	}

	s := newSession(conn, a.View)
	return s.run(ctx, func(ctx context.Context) error {
		if err := a.register(ctx, s); err != nil {
			return err
		}
		registered()
		return a.notify(ctx, s)
	})
}

func (a *Subagent) register(ctx context.Context, s *session) error {
	if err := s.call(ctx, typeOpen, payload{}.uint32(0).oid(a.ID).octets("rackvane")); err != nil {
		return fmt.Errorf("opening: %w", err)
	}
	for _, subtree := range a.Subtrees {
		if err := registerSubtree(ctx, s, subtree); err != nil {
			return fmt.Errorf("registering %v: %w", subtree, err)
		}
	}
	return nil
}

// registerSubtree takes the next priority if another rackvane on the same
// machine has ours, as an agent and a collector share some subtrees.
func registerSubtree(ctx context.Context, s *session, subtree snmpwire.OID) error {
	for priority := byte(lowestPriority); ; priority-- {
		err := s.call(ctx, typeRegister, payload{0, priority, 0, 0}.oid(subtree))
		if !errors.Is(err, statusDuplicate) || priority == lowestPriority-8 {
			return err
		}
	}
}

// notify waits for the master to take each notification before it sends the
// next, since a burst can wedge snmpd.
func (a *Subagent) notify(ctx context.Context, s *session) error {
	warnings := rate.Sometimes{Interval: time.Minute}
	for {
		varbinds := a.Next(ctx)
		if varbinds == nil {
			return ctx.Err()
		}

		var p payload
		for _, v := range varbinds {
			p = p.varbind(v.Name, v.Value)
		}

		err := s.call(ctx, typeNotify, p)
		if _, refused := errors.AsType[status](err); refused {
			warnings.Do(func() { a.Log.Warn("SNMP notification not delivered", "to", a.Master, "reason", err) })
		} else if err != nil {
			return fmt.Errorf("notifying: %w", err)
		}
	}
}
