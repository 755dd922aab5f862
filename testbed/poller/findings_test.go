package poller

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func TestTheOldErrorsOfRealSwitchesAreNoFinding(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "data", "snmprec-ports"), "*.snmprec"))
	if len(files) == 0 {
		t.Fatal("no recordings")
	}

	// Each switch's LLDP tables are in another recording, and come first by their OIDs.
	folder := t.TempDir()
	for _, file := range files {
		var recording string
		for line := range strings.Lines(readFile(t, testenv.Shared(t, "data", "snmprec", filepath.Base(file)))) {
			if strings.HasPrefix(line, "1.0.8802.") {
				recording += line
			}
		}

		recording += readFile(t, file)
		if err := os.WriteFile(filepath.Join(folder, filepath.Base(file)), []byte(recording), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	address, identity := simulate(t, folder), fixture.Certificates(t)("all")

	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".snmprec")
		t.Run(name, func(t *testing.T) {
			eventuallyFetch(t, v2c(address, name), func(*mib.Snapshot) error { return nil })
			c, err := collector.New(collector.Config{
				Common: rackvane.Common{
					StateDir: t.TempDir(), TLS: identity, Users: []rackvane.User{{Name: "all"}},
					GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: quiet,
				},
				Targets:      []rackvane.Target{v2c(address, name)},
				PollInterval: time.Second,
			})
			if err != nil {
				t.Fatal(err)
			}
			fixture.Run(t, c.Run)

			client, err := southbound.NewClient(southbound.Config{TLS: identity}, rackvane.Target{Address: c.Addr("gnmi")})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			testenv.Eventually(t, func() error { return isPolledTwiceAndHealthy(t, client) })
		})
	}
}

// isPolledTwiceAndHealthy relies on a port's errors being absent until two samples have its counter.
func isPolledTwiceAndHealthy(t *testing.T, client *southbound.Client) error {
	own, err := client.Fetch(t.Context(), southbound.Query{})
	if err != nil {
		return err
	}
	target := slices.Collect(mib.All[*yang.TopologyTarget](own))[0]
	told, err := client.Fetch(t.Context(), southbound.Query{Node: target.GetName()})
	if err != nil {
		return err
	}

	rates := slices.Collect(mib.All[*yang.ComputePortRates](told))
	if !slices.ContainsFunc(rates, func(r *yang.ComputePortRates) bool { return r.Errors != nil }) {
		return fmt.Errorf("none of %d ports has been sampled twice", len(rates))
	}

	if own, err = client.Fetch(t.Context(), southbound.Query{}); err != nil {
		return err
	}
	for f := range mib.All[*yang.TopologyFinding](own) {
		return fmt.Errorf("it finds %s", fixture.Describe(f))
	}
	return nil
}
