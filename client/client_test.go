package client_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
)

// A server serves a store that the test writes, and keeps its address when started again.
type server struct {
	mib.Store
	settings rackvane.Common
	stop     func()
}

func startServer(t *testing.T, cables ...string) (*server, *client.Client) {
	identity := fixture.Certificates(t)("all")
	s := &server{settings: rackvane.Common{
		TLS:   identity,
		Users: []rackvane.User{{Name: "all"}},
		GNMI:  rackvane.GNMI{Listen: "127.0.0.1:0"},
		Log:   slog.New(slog.DiscardHandler),
	}}
	s.Publish(mib.Self, fixture.Topology(cables...))
	s.start(t)

	c, err := client.New(client.Config{Server: s.settings.GNMI.Listen, CA: identity.CA, Cert: identity.Cert, Key: identity.Key})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return s, c
}

func (s *server) start(t *testing.T) {
	running, err := northbound.New(s.settings, northbound.Source{Role: "collector", Store: &s.Store})
	if err != nil {
		t.Fatal(err)
	}
	s.settings.GNMI.Listen = running.Addr("gnmi")
	s.stop = fixture.Run(t, running.Run)
}

func TestWatchOutlivesANodeAndTheServer(t *testing.T) {
	s, c := startServer(t, "gpu1:eth0 leaf1:1")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next, stop := iter.Pull2(client.Watch(ctx, c, api.Impact{Node: "gpu1"}))
	defer stop()

	// await passes over what a change, or a loss, shows on its way.
	await := func(want error) {
		t.Helper()
		for {
			_, err, more := next()
			if !more {
				t.Fatalf("the watch ended before %v", want)
			}
			if errors.Is(err, want) {
				return
			}
		}
	}

	await(nil)
	s.Publish(mib.Self, fixture.Topology("gpu2:eth0 leaf1:1"))
	await(api.ErrNotFound)
	s.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:1"))
	await(nil)

	s.stop()
	await(api.ErrUnreachable)
	s.start(t)
	await(nil)

	cancel()
	if answered, err, more := next(); more {
		t.Errorf("after its context: %v, %v", answered, err)
	}
}

func TestWatchEndsOnAQuestionThatNothingCanMend(t *testing.T) {
	_, c := startServer(t)
	var failures []error
	for _, err := range client.Watch(t.Context(), c, api.Place{}) {
		failures = append(failures, err)
	}

	if len(failures) != 1 || !errors.Is(failures[0], api.ErrInvalid) {
		t.Errorf("got %v", failures)
	}
}

func TestFailuresOfTheServerHaveTheirCodes(t *testing.T) {
	s, reader := startServer(t)
	stranger, err := client.New(client.Config{Server: s.settings.GNMI.Listen, CA: s.settings.TLS.CA, Username: "all", Password: "wrong"})
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	if _, err := client.Ask(t.Context(), stranger, api.Topology{}); !errors.Is(err, api.ErrDenied) {
		t.Errorf("a wrong password: %v", err)
	}
	if _, err := reader.Release(t.Context(), api.PoolRelease{ID: "job"}, client.Wait{}); !errors.Is(err, api.ErrDenied) {
		t.Errorf("a reader's write: %v", err)
	}
	if _, err := client.Ask(ended, reader, api.Topology{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a context that has ended: %v", err)
	}

	s.stop()
	if _, err := client.Ask(t.Context(), reader, api.Topology{}); !errors.Is(err, api.ErrUnreachable) {
		t.Errorf("a server that has stopped: %v", err)
	}
}

func TestARequestThatCannotBeMetFailsOrWaits(t *testing.T) {
	c := connect()
	defer c.Close()
	request := api.PoolAllocate{ID: "large", Host: "gpu01", Kind: "memory", Count: 200}
	if _, err := c.Allocate(t.Context(), request, client.Wait{}); !errors.Is(err, api.ErrNoRoom) {
		t.Errorf("at once: %v", err)
	}

	request.Queue = true
	waiting, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := c.Allocate(waiting, request, client.Wait{Timeout: time.Minute, Progress: func(line string) {
		if strings.Contains(line, "is queued") {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "the change stands") {
		t.Errorf("interrupted: %v", err)
	}
	if _, err := c.Allocate(t.Context(), request, client.Wait{Timeout: time.Millisecond}); !errors.Is(err, api.ErrTimeout) {
		t.Errorf("in line: %v", err)
	}

	if _, err := c.Release(t.Context(), api.PoolRelease{ID: "large", Entities: []string{}}, client.Wait{}); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a release of no entities: %v", err)
	}
	if released, err := c.Release(t.Context(), api.PoolRelease{ID: "large"}, client.Wait{Timeout: time.Minute}); err != nil || released.Summary != "Request large is released" {
		t.Errorf("got %v, %v", released, err)
	}
}

func TestADeviceGoesByAnySpellingOfItsNode(t *testing.T) {
	c := connect()
	defer c.Close()
	pool, err := client.Ask(t.Context(), c, api.PoolList{})
	if err != nil {
		t.Fatal(err)
	}
	device := pool.Devices[0]

	name := strings.ToUpper(device.Node) + ".example.net/" + device.Name
	if outcome, err := c.Drain(t.Context(), api.PoolDrain{Device: name, Undo: true}, client.Wait{}); err != nil || !strings.Contains(outcome.Summary, device.Node) {
		t.Errorf("%s: %v, %v", name, outcome, err)
	}
	if _, err := c.Drain(t.Context(), api.PoolDrain{Device: "absent/" + device.Name}, client.Wait{}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("on another node: %v", err)
	}
}
