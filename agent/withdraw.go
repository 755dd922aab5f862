package agent

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

// Withdraw has lldpd stop advertising the capacity of an agent that was killed.
// It fails while that agent runs.
func Withdraw(ctx context.Context, cfg Config) error {
	tlv, err := cfg.Compute.TLV.TLV()
	if err != nil {
		return fmt.Errorf("compute.tlv: %w", err)
	}

	dir := filepath.Join(cfg.StateDir, role)
	lock, err := statefile.Lock(dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	return lldp.Withdraw(ctx, lldp.Config{Mode: cfg.LLDP.mode(), Socket: cfg.LLDP.Socket, TLV: tlv, StateDir: dir})
}
