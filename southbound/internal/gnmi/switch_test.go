package gnmi

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/gnmiswitch"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const quickly = 100 * time.Millisecond

func newTestDriver(t *testing.T, files rackvane.TLS, interval time.Duration) *Driver {
	t.Helper()
	keyring, err := auth.NewKeyring(files, nil)
	if err != nil {
		t.Fatal(err)
	}

	log := slog.New(slog.DiscardHandler)
	d := NewDriver(Env{
		Keyring: keyring, Known: hostkey.Known{StateDir: t.TempDir(), Protocol: "gnmi", Log: log},
		Interval: interval, TLV: compute.DefaultTLV, Log: log,
	})
	d.patience.extras = time.Minute // However busy the machine is, the first rows are whole.
	return d
}

func openTarget(t *testing.T, d *Driver, target rackvane.Target) session.Session {
	t.Helper()
	opened, err := d.Open(target)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// once returns the first snapshot that Follow publishes, or else why it ended.
func once(t *testing.T, s session.Session) (got *mib.Snapshot, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = s.Follow(ctx, session.Query{}, func(snapshot *mib.Snapshot) { got = snapshot; cancel() })
	if got != nil {
		return got, nil
	}
	return nil, err
}

// follow keeps a session's latest snapshot, and fails the test if the contact is lost.
func follow(t *testing.T, s session.Session) *atomic.Pointer[mib.Snapshot] {
	var latest atomic.Pointer[mib.Snapshot]
	fixture.Run(t, func(ctx context.Context) error {
		if err := s.Follow(ctx, session.Query{}, latest.Store); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return &latest
}

func neighborsOf(s *mib.Snapshot) string {
	var all []string
	for row := range mib.All[*yang.ComputeRemote](s) {
		all = append(all, fmt.Sprint(row.GetLocalPort(), " ", row.GetSystemName(), " ", row.GetPortId(), " ", row.GetManagementAddress()))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func await(t *testing.T, latest *atomic.Pointer[mib.Snapshot], view func(*mib.Snapshot) string, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := view(latest.Load()); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func portNamed(s *mib.Snapshot, name string) *yang.ComputePort {
	for row := range mib.All[*yang.ComputePort](s) {
		if row.GetName() == name {
			return row
		}
	}
	return &yang.ComputePort{Index: new(uint32)}
}

var (
	gpu1 = gnmiswitch.Neighbor{Name: "gpu1", ChassisID: "02:00:00:00:00:01", PortID: "eth0", Address: "192.0.2.1"}
	gpu2 = gnmiswitch.Neighbor{Name: "gpu2", ChassisID: "02:00:00:00:00:02", PortID: "eth0", Address: "192.0.2.2"}
)

func forEachSystem(t *testing.T, test func(*testing.T, *gnmiswitch.Switch)) {
	t.Parallel()
	for _, system := range gnmiswitch.Systems(3 * quickly) {
		t.Run(system.Name, func(t *testing.T) {
			t.Parallel()
			device := gnmiswitch.Start(t, system, "leaf1", 1)
			device.Hear(1, gpu1)
			test(t, device)
		})
	}
}

func TestEachSystemIsReadWholeAndItsDialectRemembered(t *testing.T) {
	forEachSystem(t, func(t *testing.T, device *gnmiswitch.Switch) {
		opened := openTarget(t, newTestDriver(t, rackvane.TLS{}, quickly), device.Target())
		for contact := range 2 {
			got, err := once(t, opened)
			if err != nil {
				t.Fatal(err)
			}

			port := portNamed(got, device.PortName(1))
			if neighborsOf(got) != device.PortName(1)+" gpu1 eth0 192.0.2.1" || mib.Get(got, &yang.ComputeLocal{}).GetName() != "leaf1" ||
				port.GetSpeed() != 400_000 || port.GetMtu() != 9216 || !port.GetEnabled() || (port.Up == nil) != (device.Name == "SONiC") ||
				got.Len(yang.TableFor[*yang.ComputePort]()) != 4 {
				t.Errorf("got %s, and %s", neighborsOf(got), fixture.Describe(port))
			}

			samplings := slices.DeleteFunc(device.TakeRequests(), func(list *gpb.SubscriptionList) bool {
				wanted := list.GetSubscription()[0]
				path := gnmiwire.Describe(wanted.GetPath())
				return wanted.GetMode() != gpb.SubscriptionMode_SAMPLE || !strings.Contains(path, "/lldp") || strings.HasSuffix(path, "/state")
			})
			if contact > 0 && len(samplings) != 1 {
				t.Errorf("the second contact asked for neighbours in %v", samplings)
			}
		}
	})
}

func TestEachSystemIsFollowed(t *testing.T) {
	forEachSystem(t, func(t *testing.T, device *gnmiswitch.Switch) {
		latest := follow(t, openTarget(t, newTestDriver(t, rackvane.TLS{}, quickly), device.Target()))
		await(t, latest, neighborsOf, device.PortName(1)+" gpu1 eth0 192.0.2.1")

		device.Hear(2, gpu2)
		device.Unplug(1)
		await(t, latest, neighborsOf, device.PortName(2)+" gpu2 eth0 192.0.2.2")

		device.Set(device.Interface(2), map[string]any{"/state/counters/in-errors": 1007, "/ethernet/state/port-speed": "SPEED_100GB"})
		await(t, latest, func(s *mib.Snapshot) string {
			port := portNamed(s, device.PortName(2))
			return fmt.Sprint(port.GetSpeed(), mib.Get(s, &yang.ComputePortRates{Index: port.Index}).GetErrors())
		}, "100000 7")
	})
}

func TestAChangeDoesNotWaitForTheNextSample(t *testing.T) {
	t.Parallel()
	device := gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)
	device.Hear(1, gpu1)
	latest := follow(t, openTarget(t, newTestDriver(t, rackvane.TLS{}, time.Hour), device.Target()))
	await(t, latest, neighborsOf, "p1 gpu1 eth0 192.0.2.1")

	device.Hear(2, gpu2)
	device.Unplug(1)
	await(t, latest, neighborsOf, "p2 gpu2 eth0 192.0.2.2")
}

func TestPausesAndMarksAreSummedOverPrioritiesAndQueues(t *testing.T) {
	t.Parallel()
	device := gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)
	device.Set(device.Interface(1), map[string]any{"/ethernet/state/counters/in-mac-pause-frames": 1})
	device.Set("/qos/interfaces/interface[interface-id=p1]", map[string]any{
		"/switch-priority[priority=3]/state/counters/in-pause-pkts": 20, "/switch-priority[priority=4]/state/counters/in-pause-pkts": 300,
		"/output/queues/queue[name=3]/state/ecn-marked-pkts": 5, "/output/queues/queue[name=4]/state/ecn-marked-pkts": 60,
	})

	await(t, follow(t, openTarget(t, newTestDriver(t, rackvane.TLS{}, quickly), device.Target())), func(s *mib.Snapshot) string {
		row := mib.Get(s, &yang.ComputePortCounters{Index: portNamed(s, "p1").Index})
		return fmt.Sprint(row.GetInPauses(), row.GetEcnMarked(), row != nil && row.OutPauses == nil)
	}, "321 65 true")
}

func TestASilentDialectGivesWayToTheNext(t *testing.T) {
	t.Parallel()
	system := gnmiswitch.Standard()
	system.Origins, system.Working = []string{""}, []gpb.Encoding{gpb.Encoding_JSON}
	device := gnmiswitch.Start(t, system, "leaf1", 1)
	device.Hear(1, gpu1)

	d := newTestDriver(t, rackvane.TLS{}, time.Hour)
	d.patience.silence = quickly
	if got, err := once(t, openTarget(t, d, device.Target())); err != nil || neighborsOf(got) != "p1 gpu1 eth0 192.0.2.1" {
		t.Errorf("got %q, %v", neighborsOf(got), err)
	}
}

func TestATopicThatStopsLeavesNoOldValues(t *testing.T) {
	t.Parallel()
	device := gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)
	d := newTestDriver(t, rackvane.TLS{}, quickly)
	d.patience.slowest, d.patience.absence = 2*quickly, 2*quickly

	latest := follow(t, openTarget(t, d, device.Target()))
	mtu := func(s *mib.Snapshot) string {
		return fmt.Sprint(portNamed(s, "p1").GetMtu(), s.Len(yang.TableFor[*yang.ComputePortRates]()))
	}
	await(t, latest, mtu, "9216 4")
	device.Delete("/interfaces")
	await(t, latest, mtu, "0 0")
	device.Set(device.Interface(1), map[string]any{"/state/mtu": 1500})
	await(t, latest, mtu, "1500 1")
}

func TestASubscriptionThatGivesNothingFailsWithTheReason(t *testing.T) {
	t.Parallel()
	if limit := connectTimeout + defaultPatience.sync; limit >= time.Minute {
		t.Errorf("a failure may take %v", limit)
	}

	lldpName := named("leaf1")
	lldpName.GetUpdate().Update[0].Path = &gpb.Path{Elem: []*gpb.PathElem{{Name: "lldp"}, {Name: "state"}, {Name: "system-name"}}}
	for want, tt := range map[string]struct {
		offer  *gpb.CapabilityResponse
		sent   []*gpb.SubscribeResponse
		ending error
	}{
		"sends neither /lldp nor a sync":    {ending: errStayOpen},
		"sends /lldp but no sync":           {sent: []*gpb.SubscribeResponse{lldpName}, ending: errStayOpen},
		"syncs /lldp with no data":          {sent: []*gpb.SubscribeResponse{synced}, ending: errStayOpen},
		"no data; check that LLDP is on":    {sent: []*gpb.SubscribeResponse{named("a"), synced}},
		"use protocol snmp: no such module": {ending: status.Error(codes.NotFound, "no such module")},
		"refused the login":                 {ending: status.Error(codes.Unauthenticated, "no")},
		"subscription but sent no sync":     {offer: ourOffer, sent: []*gpb.SubscribeResponse{named("a")}, ending: errStayOpen},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			server := &script{offer: tt.offer, subscribe: func(*gpb.SubscriptionList) ([]*gpb.SubscribeResponse, error) { return tt.sent, tt.ending }}
			opened := server.open(t, rackvane.Target{})
			opened.(*client).dialer.patience.sync = 3 * time.Second

			if _, err := once(t, opened); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v", err)
			}
			if tries := len(server.subscriptions()); status.Code(tt.ending) == codes.Unauthenticated && tries > 1 {
				t.Errorf("a wrong login was tried %d times", tries)
			}
		})
	}
}
