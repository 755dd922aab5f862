package northbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/agentx"
	"github.com/rackvane/rackvane/northbound/internal/notify"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/northbound/internal/snmp"
	"github.com/rackvane/rackvane/northbound/internal/stdmib"
	"github.com/rackvane/rackvane/yang"
)

func validateSNMP(c rackvane.SNMP) error {
	var found faults.List
	found.AddUnder("snmp.community: ", snmpwire.ValidateCommunity(c.Community))
	for i, user := range c.Users {
		found.AddUnder("snmp.users: ", snmpwire.User(user).Validate())
		if slices.ContainsFunc(c.Users[:i], func(u rackvane.SNMPUser) bool { return u.Name == user.Name }) {
			found.Addf("snmp.users: %q is listed twice; give each user its own name", user.Name)
		}
	}

	for _, target := range c.Notify {
		found.AddUnder("snmp.notify: ", notify.Validate(target))
	}
	if c.AgentX != "" {
		_, err := agentx.ParseAddress(c.AgentX)
		found.AddUnder("snmp.agentx: ", err)
	}
	if c.Enterprise >= 1<<31 {
		found.Addf("snmp.enterprise must be a private enterprise number, which is below 2^31")
	}
	return found.Err()
}

// snmpService is the SNMP server, the subagent and the senders of notifications.
type snmpService struct {
	shared
	cfg        rackvane.SNMP
	enterprise mib.Enterprise
	engine     snmpwire.Engine
	notifier   notify.Notifier

	server   *snmp.Server     // nil without Listen
	socket   *snmpwire.Socket // likewise
	master   *agentx.Address  // nil without AgentX
	toMaster *notify.Queue    // likewise
}

func openSNMP(cfg rackvane.Common, env shared) (service, error) {
	if cfg.SNMP.Listen == "" && cfg.SNMP.AgentX == "" && len(cfg.SNMP.Notify) == 0 {
		return nil, nil
	}

	s := &snmpService{shared: env, cfg: cfg.SNMP, enterprise: cmp.Or(mib.Enterprise(cfg.SNMP.Enterprise), mib.DefaultEnterprise)}
	if s.cfg.AgentX != "" {
		master, err := agentx.ParseAddress(s.cfg.AgentX)
		if err != nil {
			return nil, fmt.Errorf("snmp.agentx: %w", err)
		}
		s.master = &master
	}

	if err := s.start(cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *snmpService) start(cfg rackvane.Common) (err error) {
	// Binding comes first, so that a second copy started by mistake does not
	// count a boot of the engine that is running.
	if s.cfg.Listen != "" {
		if s.socket, err = snmpwire.Listen("snmp.listen", s.cfg.Listen); err != nil {
			return err
		}
	}

	var stored string
	if cfg.StateDir != "" {
		stored = filepath.Join(cfg.StateDir, "snmp-engine.json")
	}
	if s.engine, err = snmpwire.StartEngine(stored, uint32(s.enterprise)); err != nil {
		return err
	}

	s.notifier = notify.Notifier{Store: s.Store, Enterprise: s.enterprise, Engine: s.engine, Log: s.log}
	if s.master != nil {
		s.toMaster = notify.NewQueue(s.Store, s.enterprise, s.log.With("to", s.master.String()))
	}
	if s.socket != nil {
		s.server = snmp.NewServer(s.engine, s.Store, slices.Concat(s.ownObjects(), s.hostObjects()), s.log)
	}
	return s.reload(cfg)
}

func (s *snmpService) isAgent() bool { return s.Role == "agent" }

// ownObjects are served on our port and through a master.
func (s *snmpService) ownObjects() []objects.Object {
	all := objects.Model(s.enterprise, s.Sampler)
	if s.isAgent() {
		all = append(all, stdmib.LLDP(cmp.Or(s.TLV, compute.DefaultTLV), s.engine.Started)...)
	}
	return all
}

// hostObjects are those that a master serves itself.
func (s *snmpService) hostObjects() []objects.Object {
	all := stdmib.System{
		Role: s.Role, Name: s.Name, Contact: s.cfg.Contact, Location: s.cfg.Location,
		ID: s.enterprise.Root(), Uptime: s.engine.Uptime,
	}.Objects()
	if s.isAgent() {
		all = append(all, stdmib.Interfaces(s.Sampler, s.engine.Started)...)
	}
	return all
}

// subtrees names what is registered with a master: the model roots of this role
// only, so that an agent and a collector can share one snmpd.
func (s *snmpService) subtrees() []snmpwire.OID {
	var subtrees []snmpwire.OID
	for _, module := range yang.Modules() {
		if yang.RoleNamed(s.Role).ServesAny(module) {
			subtrees = append(subtrees, append(s.enterprise.Root(), module.Arc))
		}
	}
	if s.isAgent() {
		subtrees = append(subtrees, stdmib.LLDPRoot)
	}
	return subtrees
}

func (s *snmpService) reload(cfg rackvane.Common) error {
	if err := validateSNMP(cfg.SNMP); err != nil {
		return err
	}
	s.notifier.SetTargets(cfg.SNMP.Notify)
	if s.server == nil {
		return nil
	}
	if cfg.SNMP.Community == "" && len(cfg.SNMP.Users) == 0 {
		s.log.Warn("SNMP admits nobody; set snmp.users or snmp.community")
	}
	return s.server.SetCredentials(cfg.SNMP.Community, cfg.SNMP.Users)
}

func (s *snmpService) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if s.server != nil {
		group.Go(func() error { return s.server.Serve(ctx, s.socket) })
	}

	if s.master != nil {
		tree := objects.NewTree(s.ownObjects())
		subagent := &agentx.Subagent{
			Master: *s.master, ID: s.enterprise.Root(), Subtrees: s.subtrees(), Next: s.toMaster.Next, Log: s.log,
			View: func() objects.View { return objects.View{Tree: tree, Snapshot: s.Store.Snapshot(mib.Self)} },
		}
		group.Go(func() error { return subagent.Run(ctx) })
		group.Go(func() error { s.toMaster.Feed(ctx); return nil })
	}

	s.notifier.Run(ctx)
	return group.Wait()
}

func (s *snmpService) Addr() net.Addr {
	if s.socket == nil {
		return nil
	}
	return s.socket.Addr()
}

func (s *snmpService) Close() error {
	s.notifier.SetTargets(nil)
	if s.toMaster != nil {
		s.toMaster.Close()
	}
	if s.socket == nil {
		return nil
	}
	return s.socket.Close()
}
