//go:build !linux

package ports

import (
	"errors"
	"log/slog"
)

// Only Linux's ports are read.
type kernel struct{}

func newKernel(string, *slog.Logger) machine { return kernel{} }

func (kernel) read(map[uint32]string) ([]reading, error) { return nil, nil }
func (kernel) watch(func()) (func(), error)              { return nil, errors.ErrUnsupported }
