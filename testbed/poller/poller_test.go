// Package poller tests the SNMP southbound against our own servers and real peers.
package poller

import (
	"bytes"
	"fmt"
	"log/slog"
	"os/exec"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

var quiet = slog.New(slog.DiscardHandler)

func v2c(address, community string) rackvane.Target {
	return rackvane.Target{Address: address, Protocol: "snmp", Community: community}
}

// fetch polls a target once, as `rackvane neighbors --snmp` does.
func fetch(t testing.TB, target rackvane.Target, tables ...*yang.Table) (*mib.Snapshot, error) {
	t.Helper()
	client, err := southbound.NewClient(southbound.Config{Log: quiet}, target)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	return client.Fetch(t.Context(), southbound.Query{Tables: tables})
}

// eventuallyFetch waits for a peer that is still starting.
func eventuallyFetch(t testing.TB, target rackvane.Target, check func(*mib.Snapshot) error) {
	t.Helper()
	testenv.Eventually(t, func() error {
		snapshot, err := fetch(t, target)
		if err != nil {
			return err
		}
		return check(snapshot)
	})
}

// start runs a peer until the test ends, and shows its output if the test fails.
func start(t testing.TB, program string, args ...string) {
	t.Helper()
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	cmd.Env = append(cmd.Environ(), "MIBS=", "SNMP_PERSISTENT_DIR="+t.TempDir())
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cmd.Wait(); t.Failed() {
			t.Logf("%s: %v\n%.4000s", program, err, &output)
		}
	})
}

func wantRows[R yang.Row](snapshot *mib.Snapshot, want int) error {
	if table := yang.TableFor[R](); snapshot.Len(table) != want {
		return fmt.Errorf("%s has %d rows, want %d (%+v)", table.Path(), snapshot.Len(table), want, snapshot.Contact())
	}
	return nil
}
