package qpcache

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/qpcache/driver"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qptrace"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// start runs a cache on the given devices. The test wakes between samples.
func start(t *testing.T, cfg rackvane.QPCache, devices func() ([]rdma.Device, error)) *Cache {
	cfg.Kernel = new(false)
	c, err := New(cfg, "gpu01", new(mib.Store), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if devices != nil {
		c.devices = devices
	}
	fixture.Run(t, c.Run)
	time.Sleep(time.Second / 2)
	return c
}

func rows[R yang.Row](c *Cache) []R {
	synctest.Wait()
	return slices.Collect(mib.All[R](c.store.Snapshot(mib.Self)))
}

func (c *Cache) after(samples time.Duration) *yang.QpCacheNic {
	time.Sleep(samples * time.Second)
	return rows[*yang.QpCacheNic](c)[0]
}

var simulated = rackvane.QPCache{NICs: []rackvane.NIC{{Name: "sim0", Driver: "simulated", LoadPeriod: 8 * time.Second}}}

func TestSimulatedNICCrossesAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, simulated, nil)
		if nic := c.after(1); nic.GetAboveThreshold() || nic.Mode != yang.QpModeShare || nic.Source != yang.QpSourceSimulated || nic.GetActiveQps() != 384 {
			t.Errorf("quiet: %+v", nic)
		}
		c.after(2)
		before := rows[*yang.QpCacheCounters](c)[0]
		// Swapping works, and its success does not switch it off.
		if nic := c.after(2); nic.Mode != yang.QpModeSwap || nic.GetStandingAside() || nic.GetActivity() < 19_000 {
			t.Errorf("busy: mode %v at %d", nic.Mode, nic.GetActivity())
		}
		after := rows[*yang.QpCacheCounters](c)[0]
		if got, lru := *after.Exchanges-*before.Exchanges, *after.LruExchanges-*before.LruExchanges; got == 0 || got*100 > lru || *after.Swaps-*before.Swaps != got {
			t.Errorf("%d exchanges against LRU's %d", got, lru)
		}
		sets, next := rows[*yang.QpCacheSet](c), rows[*yang.QpCacheNextSwap](c)
		if len(sets) != 8 || sets[1].GetService() != "storage" || sets[1].GetNumbers() != "1128-1255" || len(next) != 1 || next[0].GetAdvice() {
			t.Errorf("%d sets and %d next swaps", len(sets), len(next))
		}
		if nic := c.after(3); nic.GetAboveThreshold() || nic.Mode != yang.QpModeShare || len(rows[*yang.QpCacheNextSwap](c)) != 0 {
			t.Errorf("recovered: mode %v at %d", nic.Mode, nic.GetActivity())
		}

		c.store.Update(func(txn *mib.Txn) { txn.Put(&yang.QpCacheSelection{Nic: new("sim0"), Mode: yang.QpModeSwap}) })
		if nic := c.after(0); nic.Mode != yang.QpModeSwap || nic.ModeChosenBy != yang.QpChooserCollector {
			t.Errorf("selected: %v by %v", nic.Mode, nic.ModeChosenBy)
		}
	})
}

// busyDevice has 30 QPs of "train" at 100 packets a sample, and 10 idle ones.
func busyDevice() ([]rdma.Device, error) {
	d := rdma.Device{Name: "mlx5_0"}
	for i := range uint32(40) {
		d.Pairs = append(d.Pairs, rdma.QP{Number: i, Service: "idle"})
		if i >= 10 {
			d.Pairs[i] = rdma.QP{Number: i, Service: "train", Peer: "192.0.2.1", PID: 7, Packets: 100}
		}
	}
	return []rdma.Device{d}, nil
}

func TestEstimate(t *testing.T) {
	for capacity, want := range map[int]uint32{30: 0, 20: 1000} {
		synctest.Test(t, func(t *testing.T) {
			c := start(t, rackvane.QPCache{Capacity: capacity}, busyDevice)
			if c.after(0).Activity != nil {
				t.Error("one sample gave a rate")
			}
			if nic := c.after(2); nic.GetActivity() != want || nic.Source != yang.QpSourceEstimated || nic.Driver != yang.QpDriverAdvice || *nic.Qps != 40 || *nic.ActiveQps != 30 {
				t.Errorf("capacity %d: activity %d, want %d, in %+v", capacity, nic.GetActivity(), want, nic)
			}
			services, peers, busiest := rows[*yang.QpCacheService](c), rows[*yang.QpCachePeer](c), rows[*yang.QpCacheBusiest](c)
			if *services[0].Activity != 0 || *services[1].Name != "train" || *services[1].Activity != want {
				t.Errorf("services: %d and %d", *services[0].Activity, *services[1].Activity)
			}
			if *peers[0].Address != "unknown" || *peers[1].Rate != 3000 || len(busiest) != maxBusiest || *busiest[0].Number != 10 {
				t.Errorf("%d peers, %d busiest", len(peers), len(busiest))
			}
		})
	}
}

func TestVendorCounterReplacesTheEstimate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "misses")
	synctest.Test(t, func(t *testing.T) {
		c := start(t, rackvane.QPCache{NICs: []rackvane.NIC{{Name: "mlx5_0", Capacity: 20, Misses: rackvane.MissCounter{File: file}}}}, busyDevice)
		for _, step := range []struct {
			content  string
			activity uint32
			source   yang.QpSource
		}{
			{content: "1000", activity: 1000, source: yang.QpSourceEstimated},
			{content: "51000", activity: 50_000, source: yang.QpSourceMeasured},
			{content: "7", activity: 1000, source: yang.QpSourceEstimated}, // reset
			{content: "10", activity: 3, source: yang.QpSourceMeasured},
			{content: "broken", activity: 1000, source: yang.QpSourceEstimated},
		} {
			if err := os.WriteFile(file, []byte(step.content), 0o600); err != nil {
				t.Fatal(err)
			}
			_, notNumber := strconv.Atoi(step.content)
			if nic := c.after(1); nic.GetActivity() != step.activity || nic.Source != step.source || (nic.Problem != nil) != (notNumber != nil) {
				t.Errorf("%q: %d, %v, %q", step.content, nic.GetActivity(), nic.Source, nic.GetProblem())
			}
		}
	})
}

// counted is a simulated NIC that passes for a vendor's, with a miss counter.
type counted struct{ driver.Driver }

func (d counted) Step(ctx context.Context, elapsed time.Duration, qps []rdma.QP) driver.Report {
	r := d.Driver.Step(ctx, elapsed, qps)
	r.Kind, r.Misses = yang.QpDriverExternal, &r.Cost.Exchanges
	return r
}

func TestMeasuredSuccessKeepsSwappingOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(rackvane.NIC{Name: "dpu0", Capacity: 512, Driver: "simulated", LoadPeriod: 8 * time.Second})
		m.driver = counted{m.driver}
		policy := &yang.QpCachePolicy{Threshold: new(uint32(10_000))}
		for second := 1; second < 6; second++ {
			time.Sleep(time.Second)
			m.step(t.Context(), time.Second, rdma.Device{})
			m.applyPolicy(policy, 0)
			if m.above != (second >= 2) {
				t.Errorf("second %d: activity %d (%v)", second, m.sample.activity, m.sample.source)
			}
		}
	})
}

func TestDevicesComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begin := time.Now()
		c := start(t, rackvane.QPCache{}, func() ([]rdma.Device, error) {
			switch time.Since(begin) / time.Second {
			case 1:
				return busyDevice()
			case 2:
				return nil, errors.New("no buffer space")
			}
			return nil, nil
		})
		if got := rows[*yang.QpCacheNic](c); len(got) != 0 {
			t.Errorf("a host without RDMA has %d NICs", len(got))
		}
		if nic := c.after(2); nic.GetProblem() != "no buffer space" {
			t.Errorf("problem %q", nic.GetProblem())
		}
		time.Sleep(time.Second)
		if len(rows[*yang.QpCacheNic](c))+len(rows[*yang.QpCacheService](c)) != 0 {
			t.Error("the rows outlived their device")
		}
	})
}

func TestRecordingLastsAsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, rackvane.QPCache{}, busyDevice)
		record := func(nic string) error {
			return c.Recorder.Edit(t.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.QpCacheRecording{Nic: &nic, Lease: new(uint32(3))})}})
		}
		if err := record("absent"); !errors.Is(err, mib.ErrInvalid) {
			t.Errorf("recording no NIC: %v", err)
		}
		for range 2 {
			if err := record("mlx5_0"); err != nil {
				t.Fatal(err)
			}
			c.after(2)
		}
		chunks := rows[*yang.QpCacheTrace](c)
		if len(chunks) != 3 {
			t.Fatalf("%d chunks, want 3", len(chunks))
		}
		if got, err := qptrace.Unpack(chunks[2].Accesses); err != nil || len(got) != 30 || !slices.Contains(got, swap.Access{Service: "train", QP: 10}) {
			t.Errorf("got %v, %v", got, err)
		}
		c.after(2)
		if len(rows[*yang.QpCacheTrace](c))+len(rows[*yang.QpCacheRecording](c)) != 0 {
			t.Error("the recording outlived its lease")
		}
	})
}

func TestBusiest(t *testing.T) {
	var qps []rdma.QP
	for i := range uint32(100) {
		qps = append(qps, rdma.QP{Number: i, Packets: uint64(i * 37 % 100)})
	}
	if got := busiest(qps, 3); len(got) != 3 || got[0].Packets != 99 || got[1].Packets != 98 || got[2].Packets != 97 {
		t.Errorf("got %v", got)
	}
	if got := busiest(qps, 500); len(got) != 99 {
		t.Errorf("%d of 99 active QPs", len(got))
	}
}

func TestRanges(t *testing.T) {
	if got := ranges([]swap.QP{0, 2, 3, 4, 9}); got != "0,2-4,9" {
		t.Errorf("got %q", got)
	}
	var sparse []swap.QP
	for i := range swap.QP(500) {
		sparse = append(sparse, 2*i)
	}
	if got := ranges(sparse); !strings.HasSuffix(got, ",...") || len(got) > 2*maxTextBytes {
		t.Errorf("got %q", got)
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	nics := func(n ...rackvane.NIC) rackvane.QPCache { return rackvane.QPCache{NICs: n} }
	for want, cfg := range map[string]rackvane.QPCache{
		"qp-cache.interval":  {Interval: 1},
		"qp-cache.capacity":  {Capacity: -1},
		"qp-cache.services":  {Services: []rackvane.ServiceRule{{Name: "a"}}},
		"name is missing":    nics(rackvane.NIC{}),
		"twice":              nics(rackvane.NIC{Name: "a"}, rackvane.NIC{Name: "a"}),
		"use advice":         nics(rackvane.NIC{Name: "a", Driver: "mlx5"}),
		"go together":        nics(rackvane.NIC{Name: "a", Driver: "external"}),
		"load-period is for": nics(rackvane.NIC{Name: "a", LoadPeriod: time.Minute}),
	} {
		if _, err := New(cfg, "", nil, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReloadChangesThePolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, rackvane.QPCache{}, busyDevice)
		cfg := c.cfg
		cfg.Mode = "swap"
		if err := c.Reload(cfg); err != nil || c.after(1).Mode != yang.QpModeSwap {
			t.Errorf("mode %v: %v", c.after(0).Mode, err)
		}
		cfg.Capacity = 7
		if err := c.Reload(cfg); err == nil || !strings.Contains(err.Error(), "restart") {
			t.Errorf("a new capacity: %v", err)
		}
	})
}
