package pool

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
)

func TestBadSettingsAreNamed(t *testing.T) {
	host := func(demands ...rackvane.PoolDemand) rackvane.AgentPool {
		return rackvane.AgentPool{Host: true, Demands: demands}
	}
	good := rackvane.PoolDemand{ID: "a", Kind: " Memory", Count: 1, MinSize: "1 gib", Policy: "PACK"}
	for cause, cfg := range map[string]rackvane.AgentPool{
		"set pool.host":                      {Demands: []rackvane.PoolDemand{good}},
		"pool.demands[1]: id a is listed":    host(good, good),
		"pool.demands[0]: kind is":           host(rackvane.PoolDemand{ID: "a", Kind: "gpu", Count: 1}),
		"pool.demands[0]: count is 0":        host(rackvane.PoolDemand{ID: "a", Kind: "ai"}),
		"pool.demands[0]: min-size is":       host(rackvane.PoolDemand{ID: "a", Kind: "ai", Count: 1, MinSize: "big"}),
		"pool.demands[0]: repeat needs a le": host(rackvane.PoolDemand{ID: "a", Kind: "ai", Count: 1, Repeat: true}),
		"pool.ports[1]":                      {Ports: []string{"eth1", "eth1"}},
	} {
		if _, err := check(cfg); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAnAgentWithNoPartStoresNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "pool")
	m, err := Open(rackvane.AgentPool{}, "leaf1", dir, nil, new(mib.Store), slog.Default())
	if _, absent := os.Stat(dir); m != nil || err != nil || absent == nil {
		t.Errorf("got %v, %v, and a folder: %t", m, err, absent == nil)
	}
}
