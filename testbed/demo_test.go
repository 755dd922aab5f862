package testbed

import (
	"context"
	"log/slog"
	"testing"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func TestEachRoleServesOnlyWhatTheModelSays(t *testing.T) {
	quiet, ready := slog.New(slog.DiscardHandler), make(chan Access, 1)
	cfg := Config{StateDir: t.TempDir(), Log: quiet, Ready: func(access Access) error {
		ready <- access
		return nil
	}}
	fixture.Run(t, func(ctx context.Context) error {
		defer close(ready)
		return Run(ctx, cfg)
	})

	access, started := <-ready
	if !started {
		t.Fatal("the demo has ended")
	}

	for role, server := range map[yang.Roles]Server{yang.Agent: access.Agent, yang.Collector: access.Collectors[0], yang.Controller: access.Controller} {
		client, err := southbound.NewClient(southbound.Config{TLS: access.TLS, Log: quiet}, rackvane.Target{Address: server.GNMI})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()

		tree, err := client.Fetch(t.Context(), southbound.Query{})
		if err != nil {
			t.Fatal(err)
		}

		served := yang.TablesWhere(func(table *yang.Table) bool { return tree.Len(table) > 0 })
		if len(served) < 5 {
			t.Errorf("%s has only %d tables", server.Name, len(served))
		}
		for _, table := range served {
			if !role.Serves(table) {
				t.Errorf("%s has %s, against its rv:served-by", server.Name, table.Path())
			}
		}
	}
}
