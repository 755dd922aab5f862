package discovery

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// device returns a snapshot whose neighbours are pairs of chassis ID and address.
func device(id string, neighbors ...string) *mib.Snapshot {
	rows := []yang.Row{&yang.ComputeLocal{ChassisId: &id}}
	for i := 0; i < len(neighbors); i += 2 {
		rows = append(rows, &yang.ComputeRemote{Index: new(uint32(i)), ChassisId: &neighbors[i], ManagementAddress: &neighbors[i+1]})
	}
	return fixture.Snapshot(rows...)
}

func TestSearch(t *testing.T) {
	policy, err := NewPolicy(rackvane.Discovery{MaxTargets: 3, Allow: []rackvane.DiscoveryRule{
		{Prefix: "192.0.2.0/24", Target: rackvane.Target{Protocol: "SNMP", Community: "wide"}},
		{Prefix: "192.0.2.129/25", Port: 1161, Target: rackvane.Target{Protocol: "snmp", Community: "narrow"}},
	}}, func(rackvane.Target) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	network := map[string]*mib.Snapshot{
		"192.0.2.1:9339":   device("seed", "a", "::ffff:192.0.2.2", "outside", "198.51.100.1", "mac", "02:00:00:00:00:01", "a", "192.0.2.3"),
		"192.0.2.2:161":    device("a", "seed", "192.0.2.9", "twin", "192.0.2.1", "b", "192.0.2.130"),
		"192.0.2.130:1161": device("b", "a", "192.0.2.2", "c", "192.0.2.4", "over the limit", "192.0.2.5"),
	}
	start := time.Now()
	search := func(earlier Found, keepSince time.Time, want string) Found {
		t.Helper()
		found := policy.Search([]string{"192.0.2.1:9339"}, func(address string) *mib.Snapshot { return network[address] }, earlier, start, keepSince)
		var got []string
		for _, target := range policy.Targets(found) {
			got = append(got, target.Address+"/"+target.Community)
		}
		slices.Sort(got)
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
		return found
	}
	found := search(nil, start, "[192.0.2.130:1161/narrow 192.0.2.2:161/wide 192.0.2.4:161/wide]")

	// The seed's cable is pulled. What answered stays for a time, and a and b do not keep each other.
	network["192.0.2.1:9339"] = device("seed")
	found = search(found, start.Add(-time.Hour), "[192.0.2.130:1161/narrow 192.0.2.2:161/wide]")
	search(found, start, "[]")
}

func TestNeighborIsFoundAtItsFirstAllowedAddress(t *testing.T) {
	policy, err := NewPolicy(rackvane.Discovery{Allow: []rackvane.DiscoveryRule{{Prefix: "192.0.2.0/24"}}}, func(rackvane.Target) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	hearing := func(others string) *mib.Snapshot {
		return fixture.Snapshot(&yang.ComputeRemote{ChassisId: new("a"), ManagementAddress: new("198.51.100.1"), OtherManagementAddresses: &others})
	}
	seed, now := hearing("2001:db8::1 192.0.2.7 192.0.2.8"), time.Now()
	found := policy.Search([]string{"seed:9339"}, func(string) *mib.Snapshot { return seed }, nil, now, now)
	if got := policy.Targets(found); len(got) != 1 || got[0].Address != "192.0.2.7:9339" {
		t.Errorf("got %v", got)
	}
	if !Matters(mib.Delta{Before: hearing(""), After: seed}) {
		t.Error("a further address starts no search")
	}
}

func TestUndiscovered(t *testing.T) {
	policy, err := NewPolicy(rackvane.Discovery{Allow: []rackvane.DiscoveryRule{{Prefix: "192.0.2.0/24"}}}, func(rackvane.Target) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	network := map[string]*mib.Snapshot{
		"leaf1:9339": device("leaf1",
			"rail", "10.0.0.2", "mute", "", "link-local", "fe80::1", "surplus", "192.0.2.4",
			"leaf2", "10.0.0.9", "a port of leaf3", "198.51.100.3", "dialled", "10.0.2.2"),
		"leaf2:9339":       device("leaf2", "rail", "10.0.1.2", "dialled", "192.0.2.5"),
		"198.51.100.3:161": device("leaf3"),
		"192.0.2.5:9339":   nil,
	}
	snapshot := func(address string) *mib.Snapshot { return network[address] }
	targets := slices.Sorted(maps.Keys(network))

	var got []string
	for _, row := range policy.Undiscovered(targets, snapshot) {
		got = append(got, fmt.Sprintf("%s %s %s", row.GetChassisId(), row.Reason, row.GetAddresses()))
	}
	slices.Sort(got)
	want := []string{"link-local no-address fe80::1", "mute no-address ", "rail not-allowed 10.0.0.2 10.0.1.2", "surplus over-limit 192.0.2.4"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	if rows := (Policy{}).Undiscovered(targets, snapshot); len(rows) > 0 {
		t.Errorf("without discovery, %d neighbours are reported", len(rows))
	}
}
