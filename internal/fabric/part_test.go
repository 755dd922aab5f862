package fabric_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

func TestPartsAreFoundAsPeopleWriteThem(t *testing.T) {
	const mac = "02:00:00:00:00:01"
	txn := fixture.Topology("gpu1:eth0 leaf1:Ethernet1/1", "gpu2:eth0 leaf1:et-0/0/1:2").Begin()
	txn.Put(&yang.TopologyLostNode{Id: new(mac), Name: new("rack 7")})
	txn.Put(&yang.TopologyLostLink{
		Id: new("lost"), ANode: new(mac), APort: new("Port 1"), ASpellings: new("uplink"), BNode: new("leaf1"), BPort: new("swp9"),
	})
	f := fabric.Known(txn.Snapshot())

	for list, want := range map[string]string{
		"GPU1.example.net":       "[gpu1]",
		"gpu1.example.net:eth0":  "[gpu1:eth0]",
		"gpu1.a.net,gpu2.a.net":  "[gpu1 gpu2]",
		"gpu[1-2],gpu1":          "[gpu1 gpu2]",
		"gpu[1-2]:ETH0 leaf1":    "[gpu1:eth0 gpu2:eth0 leaf1]",
		"leaf1:swp9,gpu1":        "[leaf1:swp9 gpu1]",
		"leaf1:Et1/1":            "[leaf1:Ethernet1/1]",
		"leaf1:et-0/0/1:2":       "[leaf1:et-0/0/1:2]",
		"rack 7:port 1":          "[rack 7:Port 1]",
		mac:                      "[rack 7]",
		mac + ":uplink":          "[rack 7:Port 1]",
		"02-00-00-00-00-01:port": `no cable is known on port "port" of rack 7; it has cables on Port 1`,
		"gpu1:":                  `no node is named "gpu1:"`,
		"gpu[1-3]":               `no node is named "gpu3"`,
		"gpu[1-":                 "brackets",
		"":                       "names no host",
	} {
		parts, err := f.FindAll(list)
		if err == nil {
			err = parts[0].CheckCabled()
		}

		got := fmt.Sprint(parts)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", list, got, want)
		}
	}
}
