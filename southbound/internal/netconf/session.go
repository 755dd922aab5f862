// Package netconf reads and configures a target that serves our modules over NETCONF.
package netconf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

const (
	// minPause keeps a storm of notifications from becoming one of polls.
	minPause = 50 * time.Millisecond
	maxEdits = 8 // At once, to one target.
)

// A Driver opens NETCONF sessions.
type Driver struct {
	Known        hostkey.Known
	PollInterval time.Duration
}

// Open implements session.Driver.
func (d Driver) Open(target rackvane.Target) (session.Session, error) {
	if target.Username == "" || (target.Password == "" && target.KeyFile == "") {
		return nil, errors.New("NETCONF needs username, and password or key-file")
	}
	check, err := d.Known.Check(target)
	if err != nil {
		return nil, err
	}
	checkHostKey := func(_ string, _ net.Addr, key ssh.PublicKey) error { return check(hostkey.Of(key.Marshal())) }

	s := &targetSession{
		address: target.Address, pollInterval: d.PollInterval,
		login:   ssh.ClientConfig{User: target.Username, HostKeyCallback: checkHostKey, ClientVersion: "SSH-2.0-rackvane"},
		edited:  make(chan struct{}, 1),
		editing: make(chan struct{}, maxEdits),
	}

	if target.KeyFile != "" {
		key, err := wire.ReadKey(target.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("key-file: %w", err)
		}
		s.login.Auth = append(s.login.Auth, ssh.PublicKeys(key))
	}
	if target.Password != "" {
		s.login.Auth = append(s.login.Auth, ssh.Password(target.Password))
	}

	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// A targetSession reads over one connection and writes over others, since a
// server answers in order and a slow edit must not make its target look silent.
type targetSession struct {
	address      string
	login        ssh.ClientConfig
	pollInterval time.Duration
	life         context.Context // Every connection ends with it.
	end          context.CancelFunc

	edited  chan struct{}
	editing chan struct{} // A place for each edit in progress.

	mu    sync.Mutex
	spare *connection // That of the last edit, until the target finds it idle.
}

// Follow implements session.Session.
func (s *targetSession) Follow(ctx context.Context, query session.Query, publish func(*mib.Snapshot)) error {
	if query.Node != "" {
		return errors.New("NETCONF serves a role's own tree alone; read a collector's nodes over gNMI")
	}

	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.close()

	if conn.hello.Has(wire.Notifications) && conn.hello.Has(wire.Interleave) {
		// A target that will not notify can still be polled.
		if _, err := conn.call(ctx, subscribeRequest(), pollTimeout); err != nil && !errors.As(err, new(*wire.Error)) {
			return err
		}
	}

	var known *mib.Snapshot
	for request, wait := getRequest(query.Tables), s.pollInterval; ; {
		began := time.Now()
		read, err := conn.call(ctx, request, pollTimeout)
		if err != nil {
			return fmt.Errorf("get: %w", err)
		}

		// Keeping the rows that are equal keeps later differences cheap.
		txn := known.Begin()
		txn.Follow(mib.Delta{Before: known, After: read})
		if latest := cmp.Or(txn.Snapshot(), new(mib.Snapshot)); latest != known {
			known = latest
			publish(known)
		}

		if wait, err = s.awaitPoll(ctx, conn, wait, max(minPause, time.Since(began))); err != nil {
			return err
		}
	}
}

// awaitPoll waits for a reason to poll, and at least for pause. It returns how
// long to wait the next time: after an edit that is short and then doubles,
// since what an edit sets going may end later and raise no notification.
func (s *targetSession) awaitPoll(ctx context.Context, conn *connection, wait, pause time.Duration) (time.Duration, error) {
	rested := time.After(min(pause, wait))
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-conn.gone:
		return 0, conn.err
	case <-time.After(wait):
		return min(2*wait, s.pollInterval), nil
	case <-s.edited:
		wait = min(minPause, s.pollInterval)
	case <-conn.notified:
	}

	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-rested:
	}
	select {
	case <-conn.notified: // The poll to come covers it.
	default:
	}
	return wait, nil
}

// Edit implements session.Session.
func (s *targetSession) Edit(ctx context.Context, edit mib.Edit) error {
	request, err := editRequest(edit)
	if err != nil {
		return err
	}

	select {
	case s.editing <- struct{}{}:
		defer func() { <-s.editing }()
	case <-ctx.Done():
		return mib.Refuse(mib.ErrUnavailable, "%w", ctx.Err())
	}

	conn := s.swapSpare(nil)
	if conn == nil || conn.isGone() {
		if conn, err = s.dial(ctx); errors.Is(err, mib.ErrDenied) {
			return err
		} else if err != nil {
			return mib.Refuse(mib.ErrUnavailable, "%w", err)
		}
	}

	_, err = conn.call(ctx, request, editTimeout)
	if surplus := s.swapSpare(conn); surplus != nil {
		surplus.close()
	}
	signal(s.edited)
	return err
}

func (s *targetSession) swapSpare(conn *connection) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, s.spare = s.spare, conn
	return conn
}

// Close implements session.Session.
func (s *targetSession) Close() error {
	s.end()
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
