package poller

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"
	"github.com/prometheus/procfs"

	"github.com/rackvane/rackvane/internal/compute"
	"github.com/rackvane/rackvane/internal/snmpwire"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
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
	var targets []southbound.Target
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
				cmd.Env = append(cmd.Environ(), fleetVariable+"="+strings.Join(addresses, " "))
				return cmd
			})
		})
		b.Run(fmt.Sprintf("collector/neighbors=%d", ports), func(b *testing.B) {
			binary, file := fixture.Binary(b), filepath.Join(b.TempDir(), "collector.yaml")
			measure(b, ports, func(addresses []string) *exec.Cmd {
				settings := fmt.Sprintf("domain: east\nstate-dir: state\npoll-interval: %v\ntargets:\n", fleetInterval)
				for _, address := range addresses {
					settings += fmt.Sprintf("  - {address: %q, protocol: snmp, community: %s}\n", address, snmprec.Community)
				}
				if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
					b.Fatal(err)
				}
				return exec.CommandContext(b.Context(), binary, "collector", "--config", file)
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
				if polls++; polls == rounds {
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
		var log strings.Builder
		cmd := command(addresses)
		cmd.Stderr = &log
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		select {
		case <-polled:
		case err := <-ended:
			b.Fatalf("%v\n%s", err, &log)
		}
		peak := peakMiB(b, cmd.Process.Pid)
		_ = cmd.Process.Kill()
		<-ended
		if fresh := strings.Count(log.String(), "target is fresh"); fresh < fleetSize {
			b.Fatalf("only %d switches were read:\n%.2000s", fresh, &log)
		}
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	}
}

func peakMiB(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		b.Fatal(err)
	}
	status, err := process.NewStatus()
	if err != nil {
		b.Fatal(err)
	}
	return float64(status.VmHWM) / (1 << 20)
}
