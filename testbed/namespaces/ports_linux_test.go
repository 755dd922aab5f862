package namespaces

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

const metricsAddress = "127.0.0.1:8080"

func TestAPortsStateAndFlapsReachTheCollectorAndPrometheus(t *testing.T) {
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}
	gpu, leaf := l.Machine("gpu1"), l.Machine("leaf1")
	lab.Cable(gpu, "eth0", leaf, "swp1")
	gpu.AddAddress("eth0", "192.0.2.1/24")
	leaf.AddAddress("swp1", "192.0.2.2/24")
	gpu.StartAgent(lab.GPUs(800, 800), lab.Settings{"http": lab.Settings{"listen": metricsAddress}})
	collector, index := l.Collector("east", gpu.OverGNMI()).Client(), new(uint32(gpu.Link("eth0").Attrs().Index))

	// await waits until the collector has these leaves, or lacks those after a "!".
	await := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			tree, err := collector.Fetch(t.Context(), southbound.Query{Node: "gpu1"})
			port, rates := mib.Get(tree, &yang.ComputePort{Index: index}), mib.Get(tree, &yang.ComputePortRates{Index: index})
			if port == nil || rates == nil {
				return fmt.Errorf("the collector lacks the port: %w", err)
			}

			got := fixture.Describe(port) + " " + fixture.Describe(rates)
			for _, leaf := range want {
				if leaf, lacks := strings.CutPrefix(leaf, "!"); strings.Contains(got, " "+leaf) == lacks {
					return fmt.Errorf("got %s, want %q", got, want)
				}
			}
			return nil
		})
	}
	await(`up="true"`, `enabled="true"`, `speed="10000"`, `mtu="1500"`, `carrier-changes="0"`, `errors="0"`, "!last-change")

	t.Log("three flaps in quick succession, and a new MTU")
	for range 3 {
		leaf.SetUp("swp1", false)
		leaf.SetUp("swp1", true)
	}
	if err := gpu.Netlink.LinkSetMTU(gpu.Link("eth0"), 9000); err != nil {
		t.Fatal(err)
	}
	await(`up="true"`, `carrier-changes="6"`, `mtu="9000"`, `speed="10000"`, "last-change")

	t.Log("a scrape has the traffic of a moment ago")
	leaf.Do(func() error {
		conn, err := net.Dial("udp", "192.0.2.1:9")
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.Write(make([]byte, 1000))
		return err
	})
	testenv.Eventually(t, func() error {
		labels, received := fmt.Sprintf(`{index="%d",name="eth0"} `, *index), gpu.Link("eth0").Attrs().Statistics.RxBytes
		return scrapeHas(t, gpu,
			"rackvane_compute_port_counters_in_octets_total"+labels+fmt.Sprint(max(received, 1000)),
			"rackvane_compute_port_rates_carrier_changes"+labels+"6",
			"rackvane_compute_port_speed_bytes_per_second"+labels+"1.25e+09")
	})

	t.Log("a pulled cable is not a port that is shut down")
	leaf.SetUp("swp1", false)
	await(`up="false"`, `enabled="true"`, "!speed")
	gpu.SetUp("eth0", false)
	await(`up="false"`, `enabled="false"`)
}

func scrapeHas(t *testing.T, m *lab.Machine, lines ...string) error {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+metricsAddress+"/metrics", nil)
	if err != nil {
		return err
	}

	var conn net.Conn
	m.Do(func() (err error) {
		conn, err = net.Dial("tcp", metricsAddress)
		return err
	})
	defer conn.Close()
	if err := request.Write(conn); err != nil {
		return err
	}

	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)
	for _, line := range lines {
		if err == nil && !strings.Contains(string(body), line+"\n") {
			err = fmt.Errorf("the scrape lacks %s:\n%s", line, body)
		}
	}
	return err
}
