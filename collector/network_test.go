package collector

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/yang"
)

func (h *hall) exported(question any) string {
	h.Helper()
	document, err := answer.AskAny(h.Context(), answer.Stored{Store: h.collector.daemon.Store}, question)
	if err != nil {
		h.Fatal(err)
	}
	return string(document.(*api.Document).Content)
}

func TestNoOutageChangesTheComputeNetworkOrAnNVLinkDomain(t *testing.T) {
	const cluster = "29d9a0b8-0000-4000-8000-000000000001"

	synctest.Test(t, func(t *testing.T) {
		h := newHall(t, 0)
		for i := range 5 { // More cables than the rails have, so only their speed tells.
			h.joinAllHosts(fmt.Sprint("front", i), 10_000)
		}
		for i, host := range h.hosts[:4] {
			host.rows = []yang.Row{&yang.ComputeDevice{
				Name: new("gpu0"), Class: yang.ComputeClassGraphics, Healthy: new(true), NvlinkCluster: new(cluster), NvlinkClique: new(uint32(i / 2)),
			}}
		}
		h.start()
		h.settle()

		exports := func() string {
			return h.exported(api.ExportSlurm{}) + h.exported(api.ExportSlurmBlock{}) + h.exported(api.ExportNFD{Node: "gpu03"}) + h.exported(api.ExportNFD{})
		}
		before := exports()
		for _, want := range []string{
			"# Network: ethernet.\nSwitchName=su1-r0 ", " Nodes=gpu[01-02]\n", " Nodes=gpu[03-04]\nBlockSizes=2\n",
			"accelerator.topograph.run/domain=" + cluster + ".1\n", "accelerator.topograph.run/domain: " + cluster + ".0\n",
		} {
			if !strings.Contains(before, want) {
				t.Errorf("want %q in %.2000s", want, before)
			}
		}

		for _, host := range h.hosts {
			pull(h.railsOf(host)...)
		}
		h.hosts[0].off = true
		h.hosts[1].fault, h.hosts[1].rows = "its GPUs are gone", nil
		h.settle()
		h.stop()
		h.start()
		h.settle()
		if after := exports(); after != before {
			t.Errorf("before the outage: %.1000s\nafter: %.1000s", before, after)
		}
	})
}
