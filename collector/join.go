package collector

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/joining"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// joinRest is the longest that a node which has joined waits to become a target.
const joinRest = 500 * time.Millisecond

// setUpJoining lets nodes join. A member without a signer still reads, lists and removes them.
func (c *Collector) setUpJoining(cfg Config) error {
	d := c.daemon
	d.Configure(yang.TableFor[*yang.TopologyJoinToken](), nil)
	d.Configure(yang.TableFor[*yang.TopologyJoinedNode](), c.checkJoined)
	d.Go(c.followJoined)
	if !joining.On(cfg.Join) {
		return nil
	}

	registrar, err := joining.New(cfg.Join, cfg.Common, joining.Env{Editor: d.Editor(), Running: d.Running, Served: d.Store, Log: d.Log})
	if err != nil {
		return err
	}
	d.Registrar = registrar
	d.Go(registrar.Run)
	c.reloads = append(c.reloads, func(cfg Config) error {
		if !joining.On(cfg.Join) {
			return nil
		}
		return registrar.Reload(cfg.Join, cfg.Common)
	})
	return nil
}

// followJoined makes targets of the joined nodes. That is a pass over all targets, so
// the nodes that join during the rest after one share the next.
func (c *Collector) followJoined(ctx context.Context) error {
	joined := c.daemon.Running.Watch(yang.TableFor[*yang.TopologyJoinedNode]())
	defer joined.Close()

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-joined.Ready():
			joined.Take()
			c.roster.refresh()
		}

		select {
		case <-ctx.Done():
		case <-time.After(joinRest):
		}
	}
}

// reloadedJoin returns "join" if a reload puts that section in force. To turn it on or off takes a restart.
func (c *Collector) reloadedJoin(cfg Config) string {
	if c.daemon.Registrar != nil && joining.On(cfg.Join) {
		return "join"
	}
	return ""
}

// checkJoined is for the rows that an admin writes.
func (c *Collector) checkJoined(proposed *mib.Snapshot) error {
	for _, row := range mib.Changes[*yang.TopologyJoinedNode](mib.Delta{Before: c.daemon.Running.Snapshot(), After: proposed}) {
		if row == nil {
			continue
		}
		if address, err := netip.ParseAddrPort(row.GetAddress()); err != nil || address.Port() == 0 {
			return fmt.Errorf("a joined node's address is an IP address and a port, and %q is not", row.GetAddress())
		}
	}
	return nil
}

// joinedTarget is the way to a joined node, on which only that node's key can answer.
func joinedTarget(row *yang.TopologyJoinedNode) rackvane.Target {
	return rackvane.Target{Address: row.GetAddress(), ServerName: pki.ServerName(row.GetId())}
}
