package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/agent/offline"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func runQP(ctx context.Context, args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = run(ctx, append([]string{"qp"}, args...), &out, &errs)
	return out.String(), errs.String(), status
}

func traceFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestQPReplay(t *testing.T) {
	path := traceFile(t, "time_us,service,qp\n0,a,1\n1,a,2\n2,a,3\n3,a,1\n2,a,1\n")
	out, errs, _ := runQP(t.Context(), "replay", path, "--capacity", "2", "--exchange-time", "2us", "--context-time", "250ns", "-o", "json")
	want := `{"accesses":5,"capacity":2,"prices":{"exchange-ns":2000,"context-ns":250},` +
		`"lru":{"exchanges":4,"moved":4,"time-us":9},"policy":{"exchanges":4,"moved":4,"time-us":9},` +
		`"optimum":{"exchanges":3,"moved":3,"time-us":6.75},"unordered-line":6}`
	if got := strings.Join(strings.Fields(out), ""); got != want || !strings.Contains(errs, "backwards at line 6") {
		t.Errorf("got %s and %q", got, errs)
	}
	for want, args := range map[string][]string{
		"trace.csv: line 3: qp": {traceFile(t, "time_us,service,qp\n0,a,1\n1,a,x\n")},
		"capacity is 0":         {path, "--capacity", "0"},
		"cannot be negative":    {path, "--context-time", "-1ns"},
	} {
		if out, errs, status := runQP(t.Context(), append([]string{"replay"}, args...)...); status == 0 || out != "" || !strings.Contains(errs, want) {
			t.Errorf("got %d, %q and %q, want %q", status, out, errs, want)
		}
	}
}

func qpServers(t *testing.T) rackvane.Common {
	return rackvane.Common{
		StateDir: t.TempDir(), TLS: fixture.Certificates(t)("operator"), Users: []rackvane.User{{Name: "operator", Role: "admin"}},
		GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: slog.New(slog.DiscardHandler),
	}
}

func qpClientFlags(servers rackvane.Common, address string) []string {
	return []string{"--server", address, "--ca", servers.TLS.CA, "--cert", servers.TLS.Cert, "--key", servers.TLS.Key}
}

// busyNICAgent returns the address of an agent with a simulated NIC.
func busyNICAgent(t *testing.T, servers rackvane.Common) string {
	a, err := agent.New(agent.Config{
		Common: servers, Name: "gpu01", ChassisID: "02:00:00:00:00:01", LLDP: rackvane.LLDP{Mode: "off"},
		QPCache: rackvane.QPCache{
			Kernel: new(false), Interval: 100 * time.Millisecond,
			NICs: []rackvane.NIC{{Name: "sim0", Driver: "simulated", LoadPeriod: time.Second}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, a.Run)
	return a.Addr("gnmi")
}

func TestQPShow(t *testing.T) {
	t.Parallel()
	servers := qpServers(t)
	domain, err := collector.New(collector.Config{Common: servers, Domain: "east", Targets: []rackvane.Target{{Address: busyNICAgent(t, servers)}}})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, domain.Run)
	controller, err := collector.NewController(collector.Config{
		Common: servers, Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: domain.Addr("gnmi")}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, controller.Run)
	testenv.Eventually(t, func() error {
		out, errs, _ := runQP(t.Context(), append([]string{"show"}, qpClientFlags(servers, controller.Addr("gnmi"))...)...)
		if !strings.Contains(out, "gpu01  sim0") {
			return fmt.Errorf("the controller shows %s%s", out, errs)
		}
		return nil
	})
	show := append([]string{"show"}, qpClientFlags(servers, domain.Addr("gnmi"))...)
	testenv.Eventually(t, func() error {
		out, errs, _ := runQP(t.Context(), show...)
		for _, want := range []string{"gpu01  sim0  512", "simulated", "above threshold", "Next swap: ", "1000-1127", "192.0.2.1"} {
			if !strings.Contains(out, want) {
				return fmt.Errorf("no %q in %s%s", want, out, errs)
			}
		}
		return nil
	})
	var got struct {
		NICs []struct {
			Name     string
			Pairs    int `json:"qps"`
			Counters struct{ Accesses uint64 }
			Services []struct{ Name string }
		}
	}
	out, _, _ := runQP(t.Context(), append(show, "--node", "gpu01", "-o", "json")...)
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.NICs) != 1 ||
		got.NICs[0].Pairs != 1024 || got.NICs[0].Counters.Accesses == 0 || len(got.NICs[0].Services) != 8 {
		t.Errorf("%v in %s", err, out)
	}
	if _, errs, status := runQP(t.Context(), append(show, "--nic", "absent")...); status == 0 || !strings.Contains(errs, "no such RDMA NIC") {
		t.Errorf("got %d, %q", status, errs)
	}
}

func TestQPRecordWritesWhatReplayReads(t *testing.T) {
	t.Parallel()
	path := traceFile(t, "kept")
	servers := qpServers(t)
	record := append([]string{"record", path}, qpClientFlags(servers, busyNICAgent(t, servers))...)
	testenv.Eventually(t, func() error {
		if _, errs, _ := runQP(t.Context(), append(record, "--nic", "absent")...); !strings.Contains(errs, "one of sim0") {
			return fmt.Errorf("got %q", errs)
		}
		return nil
	})
	if content, _ := os.ReadFile(path); string(content) != "kept" {
		t.Errorf("a failed recording left %q", content)
	}
	testenv.Eventually(t, func() error {
		_, summary, _ := runQP(t.Context(), append(record, "--duration", "1500ms")...)
		out, errs, _ := runQP(t.Context(), "replay", path, "-o", "json")
		var got offline.QPReplay
		if json.Unmarshal([]byte(out), &got) != nil || errs != "" || got.Policy.Exchanges*2 >= got.LRU.Exchanges ||
			!strings.Contains(summary, fmt.Sprintf("recorded %d accesses on sim0", got.Accesses)) {
			return fmt.Errorf("%s%s%s", summary, out, errs)
		}
		return nil
	})
}
