package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// gpuNode returns the settings of a simulated node with two GPUs, half free.
func gpuNode(t *testing.T) Config {
	cfg := Config{Name: "gpu01", ChassisID: "02-00-00-00-00-0A", LLDP: rackvane.LLDP{Mode: "OFF"}}
	cfg.StateDir, cfg.Log = t.TempDir(), slog.New(slog.DiscardHandler)
	cfg.Simulation.Probe = hardware.ProbeFunc(func(context.Context) ([]hardware.Device, error) {
		return []hardware.Device{
			{Name: "gpu0", Class: hardware.Graphics, Max: 100, Remaining: 100},
			{Name: "gpu1", Class: hardware.Graphics, Max: 100},
		}, nil
	})
	return cfg
}

func runNode(t *testing.T, cfg Config) (a *Agent, stop func()) {
	t.Helper()
	a, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return a, fixture.Run(t, a.Run)
}

func localOf(a *Agent) *yang.ComputeLocal {
	return mib.Get(a.daemon.Store.Snapshot(mib.Self), &yang.ComputeLocal{})
}

func awaitGraphics(t *testing.T, a *Agent, state compute.State, most, remaining uint32) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got, _ := compute.Of(localOf(a)); got != (compute.Capacity{State: state, Graphics: compute.Amount{Max: most, Remaining: remaining}}) {
			return fmt.Errorf("got %v, want %v with %d of %d", got, state, remaining, most)
		}
		return nil
	})
}

func TestLocalMIBIsCompleteFromTheStart(t *testing.T) {
	a, _ := runNode(t, gpuNode(t))
	local := localOf(a)
	if local.GetChassisId() != "02:00:00:00:00:0a" || !local.GetSimulated() || local.GetLldpMode() != "off" ||
		local.GetGraphicsMax() != 200 || local.GetCapacityChanges() != 0 {
		t.Error(fixture.Describe(local))
	}
	if device := mib.Get(a.daemon.Store.Snapshot(mib.Self), &yang.ComputeDevice{Name: new("gpu1")}); !device.GetHealthy() || device.Class != yang.ComputeClassGraphics {
		t.Error(fixture.Describe(device))
	}
}

func TestRunningConfigurationOutranksTheSettings(t *testing.T) {
	cfg := gpuNode(t)
	a, stop := runNode(t, cfg)
	edit := func(op mib.Op, want error) {
		t.Helper()
		if err := a.daemon.Editors[op.Table].Edit(t.Context(), mib.Edit{Ops: []mib.Op{op}}); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	edit(mib.Merge.Op(&yang.ComputeConfig{GraphicsRemaining: new(uint32(100))}), mib.ErrInvalid)

	cfg.Compute.Graphics = rackvane.Amount{Max: new(800), Remaining: new(400)}
	if err := a.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	awaitGraphics(t, a, compute.Serving, 800, 400)
	edit(mib.Merge.Op(&yang.ComputeConfig{GraphicsRemaining: new(uint32(801))}), mib.ErrInvalid)
	edit(mib.Merge.Op(&yang.ComputeConfig{GraphicsRemaining: new(uint32(390))}), nil)
	awaitGraphics(t, a, compute.Serving, 800, 390)
	edit(mib.Merge.Op(&yang.ComputeConfig{Offer: new(false)}), nil)
	awaitGraphics(t, a, compute.Reserved, 800, 390)
	if got := localOf(a).GetCapacityChanges(); got != 2 {
		t.Errorf("%d changes beyond the dead band, want 2", got)
	}

	stop()
	a, _ = runNode(t, cfg)
	awaitGraphics(t, a, compute.Reserved, 800, 390)
	edit(mib.Remove.Op(&yang.ComputeConfig{}), nil)
	awaitGraphics(t, a, compute.Serving, 800, 400)
	cfg.Compute.Graphics = rackvane.Amount{}
	if err := a.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	awaitGraphics(t, a, compute.Serving, 200, 100)
}

func TestReloadNamesWhatTakesARestart(t *testing.T) {
	var logged strings.Builder
	cfg := gpuNode(t)
	cfg.Log = slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelWarn}))
	a, stop := runNode(t, cfg)
	cfg.Compute.Offer, cfg.SNMP.Community, cfg.QPCache.Protected = new(false), "hush", []string{"hush"}
	first := a.Reload(cfg)
	cfg.Name, cfg.LLDP.Interfaces, cfg.SNMP.Location = "hush", []string{"hush"}, "hush"
	if err := errors.Join(first, a.Reload(cfg)); err != nil {
		t.Fatal(err)
	}
	stop()
	if got := logged.String(); strings.Count(got, "\n") != 2 || strings.Contains(got, "hush") ||
		!strings.Contains(got, `settings="name, lldp.interfaces"`) || !strings.Contains(got, "settings=snmp.location\n") {
		t.Errorf("logged %s", got)
	}
}

func TestHungProbeDoesNotStopTheAgent(t *testing.T) {
	t.Parallel()
	cfg, kernel := gpuNode(t), make(chan struct{})
	defer close(kernel)
	cfg.Compute.Timeout = time.Second
	cfg.Simulation.Probe = hardware.ProbeFunc(func(context.Context) ([]hardware.Device, error) { <-kernel; return nil, nil })
	a, stop := runNode(t, cfg)
	awaitGraphics(t, a, compute.Fault, 0, 0)
	if got := localOf(a).GetReason(); got != "simulated probe: no answer within 1s" {
		t.Errorf("the reason is %q", got)
	}
	stop()
}

func TestBadComputeSettingsAreNamed(t *testing.T) {
	for setting, spoil := range map[string]func(*Config){
		"chassis-id":              func(c *Config) { c.ChassisID = "01:00:5e:00:00:01" },
		"lldp.mode":               func(c *Config) { c.LLDP.Mode = "on" },
		"lldp.interfaces":         func(c *Config) { c.LLDP.Interfaces = []string{"eth["} },
		"lldp.interval":           func(c *Config) { c.LLDP.Interval = 30 },
		"lldp.hold":               func(c *Config) { c.LLDP.Hold = 1 },
		"lldp.max-neighbors":      func(c *Config) { c.LLDP.MaxNeighbors = -1 },
		"lldp.management-address": func(c *Config) { c.LLDP.ManagementAddress = "192.0.2.1:9339" },
		"compute.general":         func(c *Config) { c.Compute.General.Remaining = new(1) },
		"compute.graphics":        func(c *Config) { c.Compute.Graphics = rackvane.Amount{Max: new(1), Remaining: new(2)} },
		"compute.dedicated":       func(c *Config) { c.Compute.Dedicated.Max = new(-1) },
		"compute.interval":        func(c *Config) { c.Compute.Interval = 5 },
		"compute.timeout":         func(c *Config) { c.Compute.Timeout = -1 },
		"compute.dead-band":       func(c *Config) { c.Compute.DeadBand = new(101) },
		"compute.tlv":             func(c *Config) { c.Compute.TLV.OUI = "5e" },
	} {
		cfg := gpuNode(t)
		spoil(&cfg)
		if _, err := New(cfg); err == nil || !strings.HasPrefix(err.Error(), setting) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
