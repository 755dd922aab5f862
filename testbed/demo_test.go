package testbed

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

var quiet = slog.New(slog.DiscardHandler)

// startDemo returns once the demo is ready.
func startDemo(t *testing.T, cfg Config) (d *demo, access Access, stop func()) {
	ready := make(chan Access, 1)
	cfg.Log, cfg.Ready = quiet, func(access Access) error {
		ready <- access
		return nil
	}

	d = newDemo(cfg)
	stop = fixture.Run(t, func(ctx context.Context) error {
		defer close(ready)
		return d.serve(ctx)
	})

	access, started := <-ready
	if !started {
		t.Fatal("the demo has ended")
	}
	return d, access, stop
}

func TestThePagesKeepTheirPorts(t *testing.T) {
	// Below the ports that the kernel hands out, and the first is taken.
	cfg := Config{StateDir: t.TempDir(), PagePort: 18480}
	if taken, err := net.Listen("tcp", "127.0.0.1:18480"); err == nil {
		defer taken.Close()
	}

	pages := func() []string {
		_, access, stop := startDemo(t, cfg)
		defer stop()
		return []string{access.Controller.HTTP, access.Collectors[0].HTTP, access.Collectors[1].HTTP}
	}
	if first, second := pages(), pages(); !slices.Equal(first, second) {
		t.Errorf("the pages move from %v to %v", first, second)
	}
}

func TestEachFaultIsOneFindingUntilItIsMended(t *testing.T) {
	d, access, _ := startDemo(t, Config{StateDir: t.TempDir()})
	controller, err := client.New(client.Config{Server: access.Controller.GNMI, CA: access.TLS.CA, Cert: access.TLS.Cert, Key: access.TLS.Key})
	if err != nil {
		t.Fatal(err)
	}
	defer controller.Close()

	await := func(want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			health, err := client.Ask(t.Context(), controller, api.CheckHealth{})
			if err != nil {
				return err
			}

			var got []string
			for _, f := range health.Findings {
				if f.NodeName != thisMachine { // Its hardware is real, and may be broken.
					got = append(got, fmt.Sprint(f.Kind, " ", f.NodeName, " ", f.Hides))
				}
			}
			if strings.Join(got, ", ") != want || health.Counts["nodes"] != len(nodes) {
				return fmt.Errorf("%d nodes and %q, want %q", health.Counts["nodes"], got, want)
			}
			return nil
		})
	}

	findings := []string{
		"lost-switch east-leaf4 5", "fault gpu04 0", "lost-cable gpu05 0", "lost-uplink east-leaf1 0",
		"lost-switch west-leaf2 7", "fault gpu07 0", "lost-cable gpu02 0", "lost-uplink west-leaf1 0",
	}
	await("")
	for i, f := range faults {
		d.inflict(f)
		await(findings[i])
		d.mend(f)
		await("")
	}
}

func TestNoCableOfTheScriptFlaps(t *testing.T) {
	if round := time.Duration(len(faults)) * (calmTime + faultTime); 2*round <= portrate.Window+time.Minute {
		t.Errorf("in rounds of %v, a cable is pulled three times in %v", round, portrate.Window)
	}

	pulled := map[cable]string{}
	for _, f := range faults {
		for _, c := range f.cables {
			if pulled[c] != "" {
				t.Errorf("%v is pulled when %s, and when %s", c, pulled[c], f.story)
			}
			pulled[c] = f.story
		}
	}
}

func TestEachRoleServesOnlyWhatTheModelSays(t *testing.T) {
	_, access, _ := startDemo(t, Config{StateDir: t.TempDir()})

	for role, server := range map[yang.Roles]Server{yang.Agent: access.Agent, yang.Collector: access.Collectors[0], yang.Controller: access.Controller} {
		reader, err := southbound.NewClient(southbound.Config{TLS: access.TLS, Log: quiet}, rackvane.Target{Address: server.GNMI})
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()

		tree, err := reader.Fetch(t.Context(), southbound.Query{})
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
