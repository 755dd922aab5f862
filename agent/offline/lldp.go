package offline

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

// SpeaksOn reports whether the settings admit a port of this name.
func SpeaksOn(settings rackvane.LLDP, port string) bool {
	return lldp.Patterns(settings.Interfaces).Match(port)
}

// Withdraw has lldpd stop advertising the capacity of an agent that was killed.
// It fails while that agent runs.
func Withdraw(ctx context.Context, cfg agent.Config) error {
	tlv, err := compute.ParseTLV(cfg.Compute.TLV)
	if err != nil {
		return fmt.Errorf("compute.tlv: %w", err)
	}

	dir := filepath.Join(cfg.StateDir, "agent")
	lock, err := statefile.Lock(dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	return lldp.Withdraw(ctx, lldp.Config{Mode: lldp.ModeOf(cfg.LLDP), Socket: cfg.LLDP.Socket, TLV: tlv, StateDir: dir})
}
