package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const resetTimeout = time.Minute

// Reset resets the GPU that has a UUID, if its driver allows. No GPU of that driver is measured
// meanwhile: a query would make the reset fail, and the reset might make a query fail.
func (m *Monitor) Reset(ctx context.Context, uuid string) error {
	i := slices.IndexFunc(m.sources, func(s *source) bool { return s.reset != nil })
	if i < 0 {
		return errors.New("no driver here resets a GPU")
	}

	s := m.sources[i]
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)

	ctx, cancel := context.WithTimeout(ctx, resetTimeout)
	defer cancel()
	return s.reset(ctx, uuid)
}

func (p *nvidiaProbe) reset(ctx context.Context, uuid string) error {
	output, err := p.run(ctx, "--gpu-reset", "--id="+uuid)
	if err != nil {
		complaint, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
		return errors.New(cmp.Or(complaint, err.Error()))
	}

	// The driver logs no reset, and earlier Xids would count until the next boot.
	log, err := os.OpenFile(filepath.Join(p.root, "dev/kmsg"), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		defer log.Close()
		_, err = fmt.Fprintf(log, "rackvane: GPU reset executed: %s\n", uuid)
	}
	if err != nil {
		return fmt.Errorf("it was reset, but its earlier Xids still count: %w", err)
	}
	return nil
}
