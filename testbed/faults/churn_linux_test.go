package faults

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

// In each round ten cables come and go, and so, ten times, do a target and a client.
func TestGoroutinesDescriptorsAndHeapStayFlatThroughChurn(t *testing.T) {
	t.Parallel()
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	const warmUp, rounds, batch = 3, 15, 10
	const agentPage, collectorPage = "127.0.0.1:8080", "127.0.0.1:8081"
	agent := l.Serve("agent", lab.Settings{
		"name": "node", "http": lab.Settings{"listen": agentPage}, "lldp": lab.Settings{"mode": "native", "interfaces": []string{"eth*"}},
	})
	leaf := l.Machine("leaf").StartAgent(lab.GPUs(0, 0))
	collector := l.Serve("collector", lab.Settings{
		"domain": "lab", "http": lab.Settings{"listen": collectorPage}, "history": lab.Settings{"max-entries": 10},
	})
	collector.AwaitTopology()
	awaitRow(t, agent.Client(), func(*yang.ComputeLocal) bool { return true })

	target := &yang.TopologyAddedTarget{Address: &agent.Address, Protocol: yang.TargetProtocolGnmi}
	churn := func(from, to int) {
		for round := from; round < to; round++ {
			port := func(i int) string { return fmt.Sprint("eth", round*batch+i) }
			for i := range batch {
				netns.Cable(l.Home, port(i), leaf.Namespace, port(i))
			}
			for range batch {
				client := collector.Client()
				editAndAwait(t, client, mib.Merge.Op(target), 2, batch)
				editAndAwait(t, client, mib.Remove.Op(target), 0, 0)
				_ = client.Close()
			}
			for i := range batch {
				l.Home.Remove(port(i))
			}
		}
	}
	churn(0, warmUp)
	before := map[string]usage{agentPage: usageAt(t, agentPage), collectorPage: usageAt(t, collectorPage)}
	churn(warmUp, warmUp+rounds)
	for page, was := range before {
		testenv.Eventually(t, func() error {
			// The slack is for what is in passing. Leaked connections would be 10 MiB.
			is := usageAt(t, page)
			if is.goroutines > was.goroutines+5 || is.descriptors > was.descriptors+5 || is.heapGoal > was.heapGoal+1<<20 {
				return fmt.Errorf("%s grew from %+v to %+v", page, was, is)
			}
			t.Logf("%s went from %+v to %+v", page, was, is)
			return nil
		})
	}
}

func editAndAwait(t *testing.T, collector *southbound.Client, op mib.Op, nodes, links uint32) {
	t.Helper()
	if err := collector.Edit(t.Context(), mib.Edit{Ops: []mib.Op{op}}); err != nil {
		t.Fatal(err)
	}
	awaitRow(t, collector, func(totals *yang.TopologyTotals) bool {
		return totals.GetNodes() == nodes && totals.GetLinks() == links
	})
}

// The heap's goal is a fixed multiple of what the last collection left alive.
type usage struct{ goroutines, descriptors, heapGoal float64 }

func metricsAt(t *testing.T, page string) string {
	t.Helper()
	response, err := http.Get("http://" + page + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(metrics)
}

func usageAt(t *testing.T, page string) usage {
	t.Helper()
	metrics := metricsAt(t, page)
	read := func(name string) (value float64) {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, &value); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		return value
	}
	return usage{goroutines: read("go_goroutines"), descriptors: read("process_open_fds"), heapGoal: read("go_memstats_next_gc_bytes")}
}
