//go:build !linux

package lldp

import (
	"errors"
	"log/slog"

	"github.com/rackvane/rackvane/internal/hardware"
)

// CheckPrivilege returns an error, since only Linux's ports are supported.
func CheckPrivilege() error {
	return errors.New("LLDP works on Linux only: set lldp.mode to off")
}

// NewNetwork is not reached, because CheckPrivilege fails.
func NewNetwork(Patterns, *slog.Logger) hardware.Network { return nil }

func listLinks() ([]link, error) { return nil, nil }
