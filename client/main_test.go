package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/testbed"
)

// TestMain runs the demo that the examples ask.
func TestMain(m *testing.M) {
	if err := runBesideDemo(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runBesideDemo(m *testing.M) error {
	dir, err := os.MkdirTemp("", "rackvane-client")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chdir(dir); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	return testbed.Run(ctx, testbed.Config{
		StateDir: "demo",
		Log:      slog.New(slog.DiscardHandler),
		Ready: func(demo testbed.Access) error {
			if err := errors.Join(os.Setenv("RACKVANE_SERVER", demo.Controller.GNMI), awaitPool(ctx)); err != nil {
				return err
			}
			m.Run()
			stop()
			return nil
		},
	})
}

func awaitPool(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	c := connect()
	defer c.Close()

	for pool, err := range client.Watch(ctx, c, api.PoolList{}) {
		if err == nil && len(pool.Gaps) == 0 && len(pool.Entities) > 0 {
			return nil
		}
	}
	return errors.New("the demo has no pool")
}
