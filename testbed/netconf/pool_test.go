package netconf_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (l *lab) poolHost() role {
	return l.agent("gpu01", 0, func(cfg *agent.Config) { cfg.Pool.Host = true })
}

// TestNcclientAllocatesAndReleases has NETCONF on both sides of the collector,
// which never polls unprompted.
func TestNcclientAllocatesAndReleases(t *testing.T) {
	l := newLab(t)
	host := l.poolHost()
	device := l.agent("shelf", 0, func(cfg *agent.Config) {
		cfg.Pool.Devices = []rackvane.PoolDevice{{Name: "acc0", Backend: "simulated", Kind: "ai", Entities: 3}}
	})
	c := l.collector("east", "netconf", []role{host, device}, func(cfg *collector.Config) { cfg.PollInterval = time.Hour })
	l.await(c, func(s *mib.Snapshot) error {
		if entities, hosts := s.Len(yang.TableFor[*yang.PoolEntity]()), s.Len(yang.TableFor[*yang.PoolHost]()); entities != 3 || hosts != 1 {
			return fmt.Errorf("%d entities and %d hosts", entities, hosts)
		}
		return nil
	})
	dir := ncclient(t, "pool", c.Addr("netconf"), host.Addr("netconf"))
	yanglint(t, "get", filepath.Join(dir, "collector.xml"), filepath.Join(dir, "host.xml"))
}

func TestOneEpochFencesBothProtocols(t *testing.T) {
	l := newLab(t)
	host := l.poolHost()
	release := &yang.PoolRegistration{Guid: new("00000000-0000-4000-8000-000000000000"), Generation: new(uint64(1)), Released: new(true)}
	l.await(host, func(s *mib.Snapshot) error {
		release.Host = new(mib.Get(s, &yang.PoolLocal{}).GetGuid())
		if *release.Host == "" {
			return errors.New("the host has no GUID")
		}
		return nil
	})
	write := func(protocol string, epoch uint64) error {
		return l.client(host, protocol).Edit(t.Context(), mib.Edit{Epoch: epoch, Ops: []mib.Op{mib.Overwrite.Op(release)}})
	}
	must(t, write("gnmi", 5))
	expectReason(t, write("netconf", 4), mib.ErrFenced, "election ID")
	must(t, write("netconf", 6))
	expectReason(t, write("gnmi", 5), mib.ErrFenced, "election ID")
}
