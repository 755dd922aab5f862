// Package qpcache is the agent's part of /qp-cache: it samples the RDMA NICs,
// runs the policy in force on each, and publishes what it sees.
package qpcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/share"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// restRatio stretches the interval where listing many QPs is slow, so that
// sampling takes at most a fifth of the time.
const restRatio = 4

// A Cache watches a node's NICs. It reads its configuration tables from the
// store to which it publishes.
type Cache struct {
	// Recorder is the editor of /qp-cache/recording.
	Recorder *Recorder

	cfg      rackvane.QPCache
	settings atomic.Pointer[yang.QpCachePolicy]
	nodeName string
	store    *mib.Store
	log      *slog.Logger

	devices   func() ([]rdma.Device, error)
	failure   string // of the last listing of devices
	monitors  map[string]*monitor
	admission *share.Server
	listener  net.Listener // nil without an admission socket
}

// New checks the settings and binds the admission socket.
func New(cfg rackvane.QPCache, nodeName string, store *mib.Store, log *slog.Logger) (*Cache, error) {
	settings, policyErr := qppolicy.Parse(cfg.QPPolicy)
	namer, rulesErr := rdma.NewNamer(cfg.Services)
	err := cmp.Or(Validate(cfg), policyErr, rulesErr)
	if err != nil {
		return nil, err
	}

	c := &Cache{
		Recorder: newRecorder(store), cfg: cfg, nodeName: nodeName, store: store, log: log,
		devices: rdma.NewSampler(namer).Sample, monitors: map[string]*monitor{}, admission: share.NewServer(),
	}
	c.settings.Store(settings)
	if cfg.Kernel != nil && !*cfg.Kernel {
		c.devices = func() ([]rdma.Device, error) { return nil, nil }
	}

	if cfg.AdmissionSocket != "" {
		if c.listener, err = share.Listen(cfg.AdmissionSocket); err != nil {
			return nil, fmt.Errorf("qp-cache.admission-socket: %w", err)
		}
	}
	return c, nil
}

// Reload puts a new policy in force at the next sample.
func (c *Cache) Reload(cfg rackvane.QPCache) error {
	settings, err := qppolicy.Parse(cfg.QPPolicy)
	if err != nil {
		return err
	}
	c.settings.Store(settings)
	cfg.QPPolicy = c.cfg.QPPolicy
	if !reflect.DeepEqual(cfg, c.cfg) {
		return errors.New("of qp-cache, only threshold, hysteresis, mode and protected change while the agent runs; restart it")
	}
	return nil
}

// Close frees the admission socket.
func (c *Cache) Close() error {
	if c.listener != nil {
		if err := c.listener.Close(); !errors.Is(err, net.ErrClosed) {
			return err
		}
	}
	return nil
}

// Run samples until ctx ends.
func (c *Cache) Run(ctx context.Context) error {
	configuration := c.store.Watch(mib.Self, yang.TableFor[*yang.QpCachePolicy](), yang.TableFor[*yang.QpCacheSelection]())
	defer configuration.Close()
	defer func() {
		for _, m := range c.monitors {
			m.driver.Close()
		}
	}()

	start := time.Now()
	last := start
	c.sample(ctx, 0)
	c.publish()

	var admitting sync.WaitGroup
	defer admitting.Wait()
	if c.listener != nil {
		admitting.Go(func() { c.admission.Serve(ctx, c.listener) })
	}

	interval := cmp.Or(c.cfg.Interval, defaultInterval)
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-configuration.Ready():
			configuration.Take()
		case <-timer.C:
			now := time.Now()
			listing := c.sample(ctx, now.Sub(last))
			c.Recorder.collect(c.monitors, now.Sub(start))
			last = now
			timer.Reset(max(interval, restRatio*listing))
		}
		c.publish()
	}
}

// sample steps every NIC, and returns how long the kernel took to list them.
func (c *Cache) sample(ctx context.Context, elapsed time.Duration) time.Duration {
	start := time.Now()
	devices, err := c.devices()
	listing := time.Since(start)

	if failure := fmt.Sprint(err); failure != c.failure {
		c.failure = failure
		if err != nil {
			c.log.Warn("cannot sample RDMA devices", "error", err)
		}
	}

	present := c.present(devices, err)
	for name, m := range c.monitors {
		if _, ok := present[name]; !ok {
			m.driver.Close()
			delete(c.monitors, name)
		}
	}

	// A slow counter or driver costs the sample its own time-out, not the sum of all.
	var steps sync.WaitGroup
	for name, device := range present {
		m := c.monitors[name]
		if m == nil {
			m = newMonitor(c.nicConfig(name))
			c.monitors[name] = m
		}
		steps.Go(func() { m.step(ctx, elapsed, device) })
	}
	steps.Wait()
	return listing
}

// present returns the NICs to show: the kernel's, those in the settings, and,
// while the kernel does not answer, those that it had.
func (c *Cache) present(devices []rdma.Device, failure error) map[string]rdma.Device {
	present := map[string]rdma.Device{}
	for _, nic := range c.cfg.NICs {
		device := rdma.Device{}
		if nic.Driver != "simulated" && nic.Driver != "external" {
			device.Err = errors.New("the kernel lists no such RDMA device")
		}
		present[nic.Name] = device
	}

	for name, m := range c.monitors {
		if failure != nil && m.cfg.Driver != "simulated" {
			present[name] = rdma.Device{Err: failure}
		}
	}

	for _, device := range devices {
		present[device.Name] = device
	}
	return present
}

func (c *Cache) nicConfig(name string) rackvane.NIC {
	nic := rackvane.NIC{Name: name}
	if i := slices.IndexFunc(c.cfg.NICs, func(n rackvane.NIC) bool { return n.Name == name }); i >= 0 {
		nic = c.cfg.NICs[i]
	}
	nic.Capacity = cmp.Or(nic.Capacity, c.cfg.Capacity, defaultCapacity)
	return nic
}

// publish puts the configuration in force, and shows the result.
func (c *Cache) publish() {
	snapshot := c.store.Snapshot(mib.Self)
	policy := qppolicy.Merge(qppolicy.Defaults(), c.settings.Load(), mib.Get(snapshot, &yang.QpCachePolicy{}))

	rules := share.Rules{Protected: qppolicy.Protected(policy)}
	names := slices.Sorted(maps.Keys(c.monitors))
	for _, name := range names {
		m := c.monitors[name]
		was := m.mode
		m.applyPolicy(policy, mib.Get(snapshot, &yang.QpCacheSelection{Nic: &m.name}).GetMode())
		if was != 0 && was != m.mode {
			c.log.Info("QP cache mode changed", "nic", m.name, "mode", m.mode.String(), "activity", m.sample.activity)
		}
		rules.NICs = append(rules.NICs, share.NIC{Name: name, Sharing: m.shares()})
	}

	c.admission.SetRules(rules)

	t := tables{node: key(cmp.Or(mib.Get(snapshot, &yang.ComputeLocal{}).GetChassisId(), c.nodeName)), nodeName: c.nodeName}
	for _, name := range names {
		t.add(c.monitors[name], policy, c.admission.Status(name))
	}
	c.store.Update(t.replace)
}
