// Package joining_test measures what it costs a fleet to join.
package joining_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/testbed/internal/measured"
)

// BenchmarkJoin has 50 nodes join a new collector, and 500 another. The collector and each
// join are the real binary; the agents, whose cost is not counted, run in this process.
func BenchmarkJoin(b *testing.B) {
	for _, atOnce := range []int{1, 25} {
		b.Run(fmt.Sprint("at-once=", atOnce), func(b *testing.B) {
			few, many := join(b, 50, atOnce), join(b, 500, atOnce)

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(many.collector.Seconds(), "collector-cpu-s")
			b.ReportMetric(many.commands.Seconds(), "commands-cpu-s")
			b.ReportMetric(many.collector.Seconds()/few.collector.Seconds(), "collector-500/50")
			b.ReportMetric((many.collector+many.commands).Seconds()/(few.collector+few.commands).Seconds(), "all-500/50")
		})
	}
}

// A cost is CPU time: the collector's from its first answer until every node is on the map, and that of the joins.
type cost struct{ collector, commands time.Duration }

func join(b *testing.B, nodes, atOnce int) cost {
	const server = "127.254.9.1:19340"
	binary, dir := fixture.Binary(b), b.TempDir()
	var made struct{ Token string }
	printed, err := exec.CommandContext(b.Context(), binary, "init", "--dir", dir, "--address", server, "-o", "json").Output()
	if err != nil || json.Unmarshal(printed, &made) != nil {
		b.Fatalf("init: %v: %s", err, printed)
	}

	collector := measured.Start(b, exec.CommandContext(b.Context(), binary, "collector", "--config", filepath.Join(dir, "collector.yaml")))
	defer collector.Stop()
	admin, err := client.New(client.Config{Server: server, CA: dir + "/ca.pem", Cert: dir + "/pki/admin.pem", Key: dir + "/pki/admin.key"})
	if err != nil {
		b.Fatal(err)
	}
	defer admin.Close()
	awaitMap(b, admin, 0)
	idle := collector.CPUSeconds()

	var (
		joins    errgroup.Group
		commands atomic.Int64
		stops    = make([]func(), nodes)
	)
	joins.SetLimit(atOnce)
	for i := range nodes {
		joins.Go(func() error {
			cfg := agentConfig(filepath.Join(dir, "nodes", fmt.Sprint(i)), i)
			command := exec.CommandContext(b.Context(), binary, "join", "--dir", cfg.StateDir, "--name", cfg.Name, "--listen", cfg.GNMI.Listen,
				"--server", server, "--token", made.Token, "--wait", "1m")
			if said, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, said)
			}
			commands.Add(int64(command.ProcessState.UserTime() + command.ProcessState.SystemTime()))

			node, err := agent.New(cfg)
			if err == nil {
				stops[i] = fixture.Run(b, node.Run)
			}
			return err
		})
	}
	if err := joins.Wait(); err != nil {
		b.Fatal(err)
	}

	awaitMap(b, admin, nodes)
	spent := cost{collector: time.Duration((collector.CPUSeconds() - idle) * float64(time.Second)), commands: time.Duration(commands.Load())}
	for _, stop := range stops {
		stop()
	}
	return spent
}

// agentConfig returns the settings of a node that has a loopback address of its own, and measures nothing.
func agentConfig(dir string, i int) agent.Config {
	return agent.Config{
		Common: rackvane.Common{
			StateDir: dir,
			TLS:      rackvane.TLS{Cert: dir + "/agent.pem", Key: dir + "/agent.key", CA: dir + "/ca.pem"},
			Users:    []rackvane.User{{Name: "collector", Role: "admin"}},
			GNMI:     rackvane.GNMI{Listen: fmt.Sprintf("127.254.%d.%d:19339", i/250, 1+i%250)},
			Log:      slog.New(slog.DiscardHandler),
		},
		Name:      fmt.Sprintf("gpu%03d", i),
		ChassisID: fmt.Sprintf("02:00:00:00:%02x:%02x", i>>8, i&0xff),
		LLDP:      rackvane.LLDP{Mode: "off"},
		Compute: rackvane.Compute{
			General:   rackvane.Amount{Max: new(12800)},
			Graphics:  rackvane.Amount{Max: new(800)},
			Dedicated: rackvane.Amount{Max: new(0)},
		},
		QPCache: rackvane.QPCache{Kernel: new(false)},
	}
}

func awaitMap(b *testing.B, admin *client.Client, nodes int) {
	testenv.Eventually(b, func() error {
		for topology, err := range client.Watch(b.Context(), admin, api.Topology{}) {
			if err != nil || len(topology.Nodes) == nodes {
				return err
			}
		}
		return b.Context().Err()
	})
}
