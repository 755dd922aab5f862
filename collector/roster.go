package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/discovery"
	"github.com/rackvane/rackvane/collector/internal/targetfile"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	// A search reads every neighbour row, so a burst of changes shares one.
	searchDelay = 200 * time.Millisecond
	// Devices that nobody hears any more are dropped by a search this often.
	searchInterval = time.Minute
)

// A targetSpec is a target and what named it.
type targetSpec struct {
	rackvane.Target
	origin yang.TargetOrigin
	domain string // The domain of the nodes that it tells of.
	// members are, for a controller's domain, all the ways to it.
	members []rackvane.Target
}

// A roster decides which targets there are: those in the settings and in their file,
// those added by clients, and those discovered from any.
type roster struct {
	controller bool
	south      *southbound.Supervisor
	targets    *mib.Store
	served     *mib.Store
	running    *running.Config
	assign     func(map[string]targetSpec, time.Duration) error
	log        *slog.Logger

	mu       sync.Mutex
	settings *rosterSettings // Nil until they are loaded.
	filed    []rackvane.Target
	seeds    []string // Sorted.
	found    discovery.Found
	all      []string // The seeds and what was found, sorted.
}

type rosterSettings struct {
	listed      []targetSpec
	domain      string
	policy      discovery.Policy
	forgetAfter time.Duration
}

func (c *Collector) setUpRoster(cfg Config) error {
	c.roster = &roster{
		controller: c.controller, south: c.south, targets: &c.targets, served: c.daemon.Store,
		running: c.daemon.Running, assign: c.assign, log: c.daemon.Log,
	}
	c.daemon.Configure(yang.TableFor[*yang.TopologyAddedTarget](), c.roster.checkAdded)
	c.daemon.Go(c.roster.run)

	// The file comes first, since what the first roster lacks is taken to be removed.
	file, err := targetfile.Open(c.targetsFile(cfg), targetfile.Env{
		StateDir: c.daemon.StateDir, Served: c.daemon.Store, Check: c.south.Check, Apply: c.roster.setFiled, Log: c.daemon.Log,
	})
	if err != nil {
		return err
	}
	c.daemon.Go(file.Run)

	// In either order, targets that move between the settings and the file are never absent.
	c.reloads = append(c.reloads, func(cfg Config) error {
		if c.targetsFile(cfg) == "" {
			return errors.Join(c.roster.load(cfg), file.Follow(""))
		}
		if err := file.Follow(cfg.TargetsFile); err != nil {
			return err
		}
		return c.roster.load(cfg)
	})
	return c.roster.load(cfg)
}

// targetsFile is none for a controller, which may share its settings with a collector.
func (c *Collector) targetsFile(cfg Config) string {
	if c.controller {
		return ""
	}
	return cfg.TargetsFile
}

// setFiled takes the targets of the file, or on an error keeps the old.
func (r *roster) setFiled(targets []rackvane.Target) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	old := r.filed
	r.filed = targets
	if r.settings != nil {
		err = r.apply(r.settings)
	}
	if err != nil {
		r.filed = old
	}
	return err
}

// load takes new settings, or on an error keeps the old.
func (r *roster) load(cfg Config) (err error) {
	settings := &rosterSettings{forgetAfter: cfg.forgetAfter()}
	if r.controller {
		for _, domain := range cfg.Domains {
			members := domainMembers(domain)
			settings.listed = append(settings.listed, targetSpec{
				Target:  members[0],
				origin:  yang.TargetOriginSettings,
				domain:  domain.Name,
				members: members,
			})
		}
	} else {
		settings.domain = cfg.Domain
		for _, target := range cfg.Targets {
			settings.listed = append(settings.listed, targetSpec{
				Target: southbound.Addressed(target),
				origin: yang.TargetOriginSettings,
				domain: cfg.Domain,
			})
		}

		if settings.policy, err = discovery.NewPolicy(cfg.Discovery, r.south.Check); err != nil {
			return err
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	return r.apply(settings)
}

func (r *roster) checkAdded(proposed *mib.Snapshot) error {
	for _, row := range mib.Changes[*yang.TopologyAddedTarget](mib.Delta{Before: r.running.Snapshot(), After: proposed}) {
		if row == nil {
			continue
		}
		if err := r.south.Check(addedTarget(row)); err != nil {
			return err
		}
	}
	return nil
}

func addedTarget(row *yang.TopologyAddedTarget) rackvane.Target {
	return rackvane.Target{
		Address: row.GetAddress(), Protocol: row.Protocol.String(),
		Username: row.GetUsername(), Password: row.GetPassword(), ServerName: row.GetServerName(),
		Community: row.GetCommunity(), HostKey: row.GetHostKey(), Plaintext: row.GetPlaintext(),
		Auth: row.GetAuth(), AuthPassword: row.GetAuthPassword(),
		Priv: row.GetPriv(), PrivPassword: row.GetPrivPassword(),
	}
}

// apply works out the targets under these settings, and puts them in force.
func (r *roster) apply(settings *rosterSettings) error {
	specs := map[string]targetSpec{}
	for _, e := range settings.listed {
		if _, again := specs[e.Address]; again {
			return fmt.Errorf("target %s is listed twice; keep one", e.Address)
		}
		specs[e.Address] = e
	}
	for _, target := range r.filed {
		if _, isListed := specs[target.Address]; !isListed {
			specs[target.Address] = targetSpec{Target: target, origin: yang.TargetOriginFile, domain: settings.domain}
		}
	}
	for row := range mib.All[*yang.TopologyAddedTarget](r.running.Snapshot()) {
		specs[row.GetAddress()] = targetSpec{
			Target: addedTarget(row),
			origin: yang.TargetOriginAdded,
			domain: settings.domain,
		}
	}
	for row := range mib.All[*yang.TopologyJoinedNode](r.running.Snapshot()) { // Last, so that nothing lifts the check of its key.
		specs[row.GetAddress()] = targetSpec{Target: joinedTarget(row), origin: yang.TargetOriginJoined, domain: settings.domain}
	}

	seeds, earlier, now := slices.Sorted(maps.Keys(specs)), r.found, time.Now()
	if slices.ContainsFunc(r.seeds, func(seed string) bool { return specs[seed].origin == 0 }) {
		earlier = nil // What only a removed target led to goes with it.
	}
	var found discovery.Found
	if settings.policy.On() {
		found = settings.policy.Search(seeds, r.targets.Snapshot, earlier, now, now.Add(-settings.forgetAfter))
	}
	for _, target := range settings.policy.Targets(found) {
		specs[target.Address] = targetSpec{Target: target, origin: yang.TargetOriginDiscovered, domain: settings.domain}
	}

	if err := r.assign(specs, settings.forgetAfter); err != nil {
		return err
	}
	r.settings = settings
	r.seeds = seeds
	r.found = found
	r.all = slices.Sorted(maps.Keys(specs))

	undiscovered := settings.policy.Undiscovered(r.all, r.targets.Snapshot)
	r.served.Update(func(txn *mib.Txn) { mib.Replace(txn, undiscovered) })
	return nil
}

func (r *roster) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.apply(r.settings); err != nil {
		r.log.Error("the targets stay as they were", "error", err)
	}
}

// addresses returns those of all targets, sorted. The caller must not change them.
func (r *roster) addresses() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.all
}

func (r *roster) discovers() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.settings.policy.On()
}

func (r *roster) run(ctx context.Context) error {
	added := r.running.Watch(yang.TableFor[*yang.TopologyAddedTarget]())
	defer added.Close()
	neighbors := r.targets.Watch(mib.Others, yang.TableFor[*yang.ComputeRemote]())
	defer neighbors.Close()

	news := neighbors.Ready() // Nil while a search is put off.
	search := time.NewTimer(searchInterval)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-added.Ready():
			added.Take()
			r.refresh()
		case <-news:
			news = nil
			search.Reset(searchDelay)
		case <-search.C:
			if deltas := neighbors.Take(); r.discovers() && (news != nil || slices.ContainsFunc(deltas, discovery.Matters)) {
				r.refresh()
			}
			news = neighbors.Ready()
			search.Reset(searchInterval)
		}
	}
}

func (e targetSpec) protocol() yang.TargetProtocol {
	return cmp.Or(map[string]yang.TargetProtocol{
		"snmp": yang.TargetProtocolSnmp, "netconf": yang.TargetProtocolNetconf, southbound.InfiniBand: yang.TargetProtocolInfiniband,
	}[strings.ToLower(e.Protocol)], yang.TargetProtocolGnmi)
}
