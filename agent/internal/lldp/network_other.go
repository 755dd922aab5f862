//go:build !linux

package lldp

import (
	"errors"
	"log/slog"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// checkPrivilege returns an error, since only Linux's ports are supported.
func checkPrivilege() error {
	return errors.New("LLDP works on Linux only: set lldp.mode to off")
}

// newKernelNetwork is not reached, because checkPrivilege fails.
func newKernelNetwork(Patterns, *slog.Logger) hardware.Network { return nil }

func listLinks() ([]link, error) { return nil, nil }

func watchLinks(signal) (stop func(), err error) { return func() {}, nil }
