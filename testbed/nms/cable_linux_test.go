package nms_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

// The test has a network namespace of its own, and so can use fixed ports.
const (
	collectorHTTP  = "127.0.0.1:8080"
	controllerHTTP = "127.0.0.1:8081"
	prometheusHTTP = "127.0.0.1:9090"
)

func TestAPulledCableFiresAnAlertAndMendingClearsIt(t *testing.T) {
	t.Parallel()
	prometheus := testenv.Program(t, "prometheus")
	l := lab.New(t, netns.Enter)
	if l == nil {
		return
	}

	gpu1, gpu2, leaf1, leaf2 := l.Machine("gpu1"), l.Machine("gpu2"), l.Machine("leaf1"), l.Machine("leaf2")
	var targets []lab.Settings
	for i, gpu := range []*lab.Machine{gpu1, gpu2} {
		lab.Cable(gpu, "eth0", leaf1, fmt.Sprint("swp", i+1))
		lab.Cable(gpu, "eth1", leaf2, fmt.Sprint("swp", i+1))
		targets = append(targets, gpu.StartAgent(lab.GPUs(800, 800)).OverGNMI())
	}
	for _, leaf := range []*lab.Machine{leaf1, leaf2} {
		targets = append(targets, leaf.StartAgent(lab.GPUs(0, 0)).OverGNMI())
	}

	collector := l.Serve("collector", lab.Settings{"domain": "east", "targets": targets, "http": lab.Settings{"listen": collectorHTTP}})
	controller := l.Serve("controller", lab.Settings{
		"domains": []lab.Settings{{"name": "east", "address": collector.Address}}, "http": lab.Settings{"listen": controllerHTTP},
	})

	// The rules are as printed, but for their patience, which promtool tests.
	dir := t.TempDir()
	save(t, dir, "rules.yaml", strings.Replace(printed(t, "prometheus-rules"), "for: 30s", "for: 1s", 1))
	jobs := strings.Replace(printed(t, "prometheus", "--url", "http://"+collectorHTTP), "- "+collectorHTTP, "["+collectorHTTP+", "+controllerHTTP+"]", 1)
	settings := save(t, dir, "prometheus.yml", "global: {scrape_interval: 1s, evaluation_interval: 500ms}\nrule_files: [rules.yaml]\n"+jobs)
	l.Home.Start(prometheus, "--config.file", settings, "--storage.tsdb.path", dir, "--web.listen-address", prometheusHTTP)

	controller.AwaitTotals(func(totals *yang.TopologyTotals) bool { return totals.GetLinks() == 4 })
	awaitPage(t, "http://"+prometheusHTTP+"/api/v1/query?query=rackvane_topology_health_critical", collectorHTTP, controllerHTTP)
	awaitAlerts(t)

	leaf1.SetUp("swp2", false)
	const lost = "RackvaneFinding firing critical gpu2 eth0 %s: lost-cable gpu2:eth0 -- leaf1:swp2"
	awaitAlerts(t, fmt.Sprintf(lost, collectorHTTP), fmt.Sprintf(lost, controllerHTTP))

	leaf1.SetUp("swp2", true)
	awaitAlerts(t)
}

// awaitAlerts waits until Prometheus has exactly these alerts, pending ones included.
func awaitAlerts(t *testing.T, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		page, err := body(http.Get("http://" + prometheusHTTP + "/api/v1/alerts"))
		if err != nil {
			return err
		}

		var reply struct {
			Data struct {
				Alerts []struct {
					State               string
					Labels, Annotations map[string]string
				}
			}
		}
		if err := json.Unmarshal([]byte(page), &reply); err != nil {
			return err
		}

		var got []string
		for _, a := range reply.Data.Alerts {
			words := []string{a.Labels["alertname"], a.State, a.Labels["severity"], a.Labels["node_name"], a.Labels["port"], a.Annotations["summary"]}
			got = append(got, strings.Join(words, " "))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the alerts are %q, want %q", got, want)
		}
		return nil
	})
}
