package snmp

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const loopback = "127.0.0.1"

// impatient is for tests that wait for a time-out.
var impatient = rackvane.Poller{Timeout: 500 * time.Millisecond, Retries: new(1)}

func newTestDriver(t testing.TB, cfg rackvane.Poller, interval time.Duration) *Driver {
	t.Helper()
	d, err := NewDriver(cfg, Env{Interval: interval, TLV: compute.DefaultTLV, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func open(t testing.TB, d *Driver, address string) session.Session {
	t.Helper()
	opened, err := d.Open(rackvane.Target{Address: address, Community: snmprec.Community})
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

// once returns the first snapshot that Follow publishes, or else why it ended.
func once(ctx context.Context, s session.Session) (got *mib.Snapshot, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = s.Follow(ctx, session.Query{}, func(snapshot *mib.Snapshot) { got = snapshot; cancel() })
	if got != nil {
		return got, nil
	}
	return nil, err
}

// follow keeps a session's latest snapshot until the test ends.
func follow(t *testing.T, s session.Session) *atomic.Pointer[mib.Snapshot] {
	var latest atomic.Pointer[mib.Snapshot]
	var running sync.WaitGroup
	running.Go(func() {
		for t.Context().Err() == nil {
			_ = s.Follow(t.Context(), session.Query{}, latest.Store)
		}
	})
	t.Cleanup(running.Wait)
	return &latest
}

func awaitNeighbors(t *testing.T, latest *atomic.Pointer[mib.Snapshot], want int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := latest.Load().Len(yang.TableFor[*yang.ComputeRemote]()); got != want {
			return fmt.Errorf("%d neighbours, want %d", got, want)
		}
		return nil
	})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

var (
	leaf       = snmprec.Switch(1, 12, nil)
	remSysName = snmpwire.OID{1, 0, 8802, 1, 1, 2, 1, 4, 1, 1, 9}
)

// failing returns leaf's handler, but with a status for the requests that when picks.
func failing(status gosnmp.SNMPError, when func(after snmpwire.OID, repetitions int) bool) snmprec.Handler {
	return func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
		if when(after, repetitions) {
			return nil, status
		}
		return leaf.GetBulk(after, repetitions)
	}
}

// timeless returns a snapshot without the leaves that depend on when it was read.
func timeless(s *mib.Snapshot) *mib.Snapshot {
	txn := s.Begin()
	for row := range mib.All[*yang.ComputePortCounters](s) {
		copied := *row
		copied.Sampled = nil
		txn.Put(&copied)
	}
	for row := range mib.All[*yang.ComputePort](s) {
		copied := *row
		copied.LastChange = nil
		txn.Put(&copied)
	}
	return txn.Snapshot()
}

func TestAwkwardAgentsAreReadWhole(t *testing.T) {
	t.Parallel()
	want, err := once(t.Context(), open(t, newTestDriver(t, rackvane.Poller{}, time.Hour), snmprec.Serve(t, loopback, leaf.GetBulk)))
	if err != nil || want.Len(yang.TableFor[*yang.ComputeRemote]()) != 12 {
		t.Fatal(want, err)
	}
	above := func(limit int) func(snmpwire.OID, int) bool {
		return func(_ snmpwire.OID, repetitions int) bool { return repetitions > limit }
	}
	backwards := slices.Clone(leaf)
	slices.Reverse(backwards[len(leaf)-len(leaf.After(remSysName)):][:12])
	for name, handle := range map[string]snmprec.Handler{
		"tooBig":            failing(gosnmp.TooBig, above(1)),
		"genErr when large": failing(gosnmp.GenErr, above(8)),
		"empty when large":  failing(gosnmp.NoError, above(8)),
		"fragments lost":    failing(snmprec.Silence, above(8)),
		"GetBulk ignored":   failing(snmprec.Silence, above(0)),
		"GetBulk refused":   failing(gosnmp.GenErr, above(0)),
		"SNMPv1 at heart": func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
			if repetitions > 0 || len(leaf.After(after)) == 0 {
				return nil, gosnmp.NoSuchName
			}
			return leaf.GetBulk(after, 1)
		},
		"short answers": func(after snmpwire.OID, _ int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
			return leaf.GetBulk(after, 2)
		},
		"rows out of order": func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
			next := 1 + slices.IndexFunc(backwards, func(b snmpwire.Varbind) bool { return slices.Equal(b.Name, after) })
			if next == 0 {
				next = len(leaf) - len(leaf.After(after))
			}
			if next+repetitions > len(leaf) {
				return leaf.GetBulk(after, repetitions)
			}
			return backwards[next:][:repetitions], gosnmp.NoError
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := rackvane.Poller{Timeout: time.Second}
			got, err := once(t.Context(), open(t, newTestDriver(t, cfg, time.Hour), snmprec.Serve(t, loopback, handle)))
			if err == nil {
				err = fixture.Same(timeless(want), timeless(got))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAnAgentWithoutGetBulkIsRemembered(t *testing.T) {
	t.Parallel()
	var bulks atomic.Int32
	address := snmprec.Serve(t, loopback, failing(gosnmp.GenErr, func(_ snmpwire.OID, repetitions int) bool {
		bulks.Add(int32(min(repetitions, 1)))
		return repetitions > 0
	}))
	opened := open(t, newTestDriver(t, rackvane.Poller{}, time.Hour), address)

	for _, step := range []struct{ forgotten, offered bool }{{false, true}, {false, false}, {true, true}} {
		if step.forgotten {
			opened.(*device).past.noBulkUntil = time.Now()
		}
		if _, err := once(t.Context(), opened); err != nil || (bulks.Swap(0) > 0) != step.offered {
			t.Errorf("%+v: %v", step, err)
		}
	}
}

// endless answers under prefix with one more row each time, which holds value.
func endless(prefix snmpwire.OID, value snmpwire.Value) snmprec.Handler {
	var row uint32
	return func(after snmpwire.OID, repetitions int) (answer []snmpwire.Varbind, _ gosnmp.SNMPError) {
		if !after.HasPrefix(prefix) {
			return leaf.GetBulk(after, repetitions)
		}
		for range repetitions {
			row++
			answer = append(answer, snmpwire.Varbind{Name: prefix.Child(0, 1, row), Value: value})
		}
		return answer, gosnmp.NoError
	}
}

func TestBrokenWalkPublishesNothing(t *testing.T) {
	t.Parallel()
	ifAlias := snmpwire.OID{1, 3, 6, 1, 2, 1, 31, 1, 1, 1, 18}
	late := func(after snmpwire.OID, _ int) bool { return after.HasPrefix(ifAlias[:9]) }
	circle := func(size int) snmprec.Handler {
		return func(after snmpwire.OID, _ int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
			if after.HasPrefix(remSysName) {
				return leaf.After(remSysName)[:size], gosnmp.NoError
			}
			return leaf.GetBulk(after, 1)
		}
	}
	for want, handle := range map[string]snmprec.Handler{
		"answered GenErr":          failing(gosnmp.GenErr, late),
		"answered TooBig":          failing(gosnmp.TooBig, late),
		"denies access":            failing(gosnmp.AuthorizationError, late),
		"in mid-walk":              failing(snmprec.Silence, late),
		"cut off: the agent loops": circle(1),
		"loops, coming back to":    circle(3),
		"not end within 20000":     endless(remSysName, snmpwire.Octets("x")),
		"not end within 32 MiB":    endless(ifAlias, snmpwire.Octets(strings.Repeat("x", 2000))),
		"default view hides it":    snmprec.Parse("system.5.0|4|host").GetBulk,
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			cfg := rackvane.Poller{}
			if want == "in mid-walk" {
				cfg = rackvane.Poller{Timeout: time.Second, Retries: new(1)}
			}
			// One value at a time at the start of a column, so that its walk asks.
			aligned := func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
				answer, status := handle(after, repetitions)
				if i := slices.IndexFunc(answer, func(b snmpwire.Varbind) bool { return !b.Name.HasPrefix(after[:min(len(after), 11)]) }); i > 0 {
					answer = append(answer[:i:i], snmpwire.Varbind{Name: snmpwire.OID{2, 0}, Value: snmpwire.Integer(0)})
				}
				return answer, status
			}
			_, err := once(t.Context(), open(t, newTestDriver(t, cfg, time.Hour), snmprec.Serve(t, loopback, aligned)))
			wantError(t, err, want)
		})
	}
}

func TestWalkEndsAtItsLimits(t *testing.T) {
	t.Parallel()
	for want, w := range map[string]*walker{"250000 values": {values: maxValues}, "2m0s": {waited: maxWait + 1}} {
		w.repetitions, w.proceed = maxRepetitions, func() error { return nil }
		w.getBulk = func(after snmpwire.OID, n int) ([]snmpwire.Varbind, error) { return leaf.After(after)[:n], nil }
		for range w.Walk(remSysName) {
			t.Error("a value past the limit")
		}
		wantError(t, w.Err(), "cut off: the walk does not end within "+want)
	}
}

// silentPort returns the address of a socket that never answers.
func silentPort(t *testing.T) (address string, socket net.PacketConn) {
	socket, err := net.ListenPacket("udp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket.LocalAddr().String(), socket
}

func TestWrongCommunityIsNamed(t *testing.T) {
	t.Parallel()
	opened, _ := newTestDriver(t, impatient, time.Hour).Open(rackvane.Target{Address: snmprec.Serve(t, loopback, leaf.GetBulk), Community: "s3cret"})
	_, err := once(t.Context(), opened)
	wantError(t, err, "community is wrong")
	if strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the error gives the community away: %v", err)
	}
}

// The time-out is as long as the test's totalTimeout, so the healthy device is read
// only if it waits for none of the others.
func TestDeadAndStuckDevicesDelayNoOther(t *testing.T) {
	t.Parallel()
	d := newTestDriver(t, rackvane.Poller{Workers: 1, Timeout: time.Minute, Retries: new(10)}, time.Hour)
	for range 50 {
		address, _ := silentPort(t)
		follow(t, open(t, d, address))
	}
	var stuck sync.WaitGroup
	for range 2 {
		stuck.Add(1)
		asked := sync.OnceFunc(stuck.Done)
		follow(t, open(t, d, snmprec.Serve(t, loopback, failing(snmprec.Silence, func(snmpwire.OID, int) bool { asked(); return true }))))
	}
	stuck.Wait()
	awaitNeighbors(t, follow(t, open(t, d, snmprec.Serve(t, loopback, leaf.GetBulk))), 12)
}

func TestFailingDeviceRests(t *testing.T) {
	t.Parallel()
	broken := failing(gosnmp.AuthorizationError, func(snmpwire.OID, int) bool { return true })
	opened := open(t, newTestDriver(t, rackvane.Poller{}, 3*minRest), snmprec.Serve(t, loopback, broken))
	began := time.Now()
	for _, want := range []time.Duration{minRest, 2 * minRest, 3 * minRest} {
		_, err := once(t.Context(), opened)
		if got := opened.(*device).history().rest; err == nil || got != want {
			t.Errorf("got %v and a rest of %v, want an error and %v", err, got, want)
		}
	}
	if took := time.Since(began); took < 3*minRest {
		t.Errorf("three polls came within %v", took)
	}
}

// A swappable is a device whose content a test changes, and that counts its polls.
type swappable struct {
	content atomic.Pointer[snmprec.Recording]
	polls   atomic.Int32
	address string
}

func newSwappable(t *testing.T, host string, ports int) *swappable {
	s := &swappable{}
	s.plug(ports)
	s.address = snmprec.Serve(t, host, func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
		if slices.Equal(after, mib.DefaultEnterprise.Root()) {
			s.polls.Add(1)
		}
		return s.content.Load().GetBulk(after, repetitions)
	})
	return s
}

func (s *swappable) plug(ports int) { s.content.Store(new(snmprec.Switch(1, ports, nil))) }

func TestPollsFollowChangesAndKeepEqualRows(t *testing.T) {
	t.Parallel()
	device := newSwappable(t, loopback, 3)
	latest := follow(t, open(t, newTestDriver(t, rackvane.Poller{}, 20*time.Millisecond), device.address))
	awaitNeighbors(t, latest, 3)
	before := mib.Get(latest.Load(), &yang.ComputePort{Index: new(uint32(1))})
	device.plug(2)
	awaitNeighbors(t, latest, 2)
	if after := mib.Get(latest.Load(), before); after != before {
		t.Error("an equal row was replaced, which would wake its watchers")
	}
}

func TestJitter(t *testing.T) {
	seen := map[time.Duration]bool{}
	for range 200 {
		first, later := jitter(10*time.Second, true), jitter(10*time.Second, false)
		if first < time.Second || first > 10*time.Second || later < 9*time.Second || later > 10*time.Second {
			t.Fatalf("pauses of %v and %v", first, later)
		}
		seen[first.Truncate(time.Second)] = true
	}
	if len(seen) < 5 {
		t.Errorf("second polls bunch together: %v", seen)
	}
}

func TestBadSettings(t *testing.T) {
	taken, _ := silentPort(t)
	for want, cfg := range map[string]rackvane.Poller{
		"poller.workers":      {Workers: -1},
		"poller.timeout":      {Timeout: 2},
		"poller.retries":      {Retries: new(-1)},
		"add listen":          {Traps: rackvane.Traps{Community: "c"}},
		"poller.traps.listen": {Traps: rackvane.Traps{Listen: taken}},
		"auth-password":       {Traps: rackvane.Traps{Listen: loopback + ":0", Users: []rackvane.SNMPUser{{Name: "u"}}}},
	} {
		_, err := NewDriver(cfg, Env{})
		wantError(t, err, want)
	}
	for want, target := range map[string]rackvane.Target{
		"give a community": {},
		"keep one kind":    {Community: "c", Username: "u"},
		"at least 8":       {Username: "u", Password: "short"},
	} {
		_, err := newTestDriver(t, rackvane.Poller{}, time.Hour).Open(target)
		wantError(t, err, want)
	}
}

func TestPollThatFindsTheSlowLaneFullBeginsAgain(t *testing.T) {
	t.Parallel()
	d := newTestDriver(t, rackvane.Poller{Workers: 1, Timeout: time.Minute}, time.Hour)
	for range slowFactor {
		_ = d.workers.slow.enter(t.Context())
	}
	outlastTurn := sync.OnceFunc(func() {
		_ = d.workers.prompt.enter(t.Context()) // as soon as the poll is evicted
		d.workers.prompt.leave()
	})
	latest := follow(t, open(t, d, snmprec.Serve(t, loopback, failing(gosnmp.NoError, func(snmpwire.OID, int) bool {
		outlastTurn()
		return false
	}))))
	time.AfterFunc(2*turn, d.workers.slow.leave)
	awaitNeighbors(t, latest, 12)
}
