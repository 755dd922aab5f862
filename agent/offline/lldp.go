package offline

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

// LLDPMode returns who would speak LLDP for the node under valid settings: "native",
// "lldpd" or "off". The error says why nobody could. It sends nothing.
func LLDPMode(settings rackvane.LLDP) (string, error) {
	speaker, err := lldp.NewSpeaker(lldp.Config{
		Mode: lldp.ModeOf(settings), Interfaces: settings.Interfaces, Socket: settings.Socket,
		TLV: compute.DefaultTLV, MaxNeighbors: lldp.DefaultMaxNeighbors, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return "", err
	}
	return string(speaker.Status().Mode), nil
}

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
