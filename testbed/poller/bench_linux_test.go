package poller

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/measured"
)

const (
	fleetSize     = 1000
	rounds        = 3
	fleetInterval = 5 * time.Second
	// fleetVariable makes this binary a bare poller of the addresses in it.
	fleetVariable = "RACKVANETEST_FLEET"
)

func TestMain(m *testing.M) {
	if addresses := strings.Fields(os.Getenv(fleetVariable)); len(addresses) > 0 {
		fmt.Fprintln(os.Stderr, pollForever(addresses))
		os.Exit(1)
	}
	m.Run()
}

func pollForever(addresses []string) error {
	var targets []rackvane.Target
	for _, address := range addresses {
		targets = append(targets, v2c(address, snmprec.Community))
	}
	supervisor, err := southbound.NewSupervisor(southbound.Config{PollInterval: fleetInterval}, new(mib.Store), southbound.Query{})
	if err != nil {
		return err
	}
	if err := supervisor.SetTargets(targets); err != nil {
		return err
	}
	return supervisor.Run(context.Background())
}

// BenchmarkThousandSwitches reports the peak resident memory of a process that
// polls 1,000 simulated LLDP-MIB switches three times over: the poller with its
// store, and the whole collector, which also builds and serves the topology.
func BenchmarkThousandSwitches(b *testing.B) {
	for _, ports := range []int{8, 48} {
		b.Run(fmt.Sprintf("poller/neighbors=%d", ports), func(b *testing.B) {
			measure(b, ports, func(addresses []string) *exec.Cmd {
				cmd := exec.CommandContext(b.Context(), os.Args[0])
				cmd.Env = append(cmd.Environ(), "GOGC=40", fleetVariable+"="+strings.Join(addresses, " ")) // As every role sets it.
				return cmd
			})
		})
		b.Run(fmt.Sprintf("collector/neighbors=%d", ports), func(b *testing.B) {
			measure(b, ports, func(addresses []string) *exec.Cmd {
				var targets []measured.Settings
				for _, address := range addresses {
					targets = append(targets, measured.Settings{"address": address, "protocol": "snmp", "community": snmprec.Community})
				}
				return measured.Role(b, "collector", measured.Settings{"domain": "east", "poll-interval": fleetInterval.String(), "targets": targets})
			})
		})
	}
}

// startFleet returns the switches' addresses, and a channel that is closed when
// each has been polled rounds times.
func startFleet(b *testing.B, ports int) (addresses []string, polled <-chan struct{}) {
	field := compute.Capacity{State: compute.Serving, Graphics: compute.Amount{Max: 800, Remaining: 400}}.Encode()
	lastRequest := snmpwire.OID{1, 3, 6, 1, 2, 1, 17, 1, 4, 1, 2} // of a poll: dot1dBasePortIfIndex
	var waiting sync.WaitGroup
	waiting.Add(fleetSize)
	for i := range fleetSize {
		recording, polls := snmprec.Switch(i, ports, field[:]), 0
		addresses = append(addresses, snmprec.Serve(b, "127.0.0.1", func(after snmpwire.OID, n int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
			if slices.Equal(after, lastRequest) {
				polls++
				if polls == rounds {
					waiting.Done()
				}
			}
			return recording.GetBulk(after, n)
		}))
	}
	done := make(chan struct{})
	go func() { waiting.Wait(); close(done) }()
	return addresses, done
}

func measure(b *testing.B, ports int, command func(addresses []string) *exec.Cmd) {
	for b.Loop() {
		addresses, polled := startFleet(b, ports)
		process := measured.Start(b, command(addresses))
		select {
		case <-polled:
		case <-time.After(5 * time.Minute):
			b.Fatal("the switches were not polled")
		}
		b.ReportMetric(process.PeakMiB(), "peak-MiB")
		b.ReportMetric(process.CPUSeconds(), "cpu-s")
		if fresh := strings.Count(process.Stop(), "target is fresh"); fresh < fleetSize {
			b.Fatalf("only %d switches were read", fresh)
		}
	}
}
