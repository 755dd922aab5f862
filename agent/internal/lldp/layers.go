package lldp

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// withLayers tells each link what lies above and below it.
func withLayers(links []link) []link {
	byIndex := indexLinks(links)
	for i := range links {
		l := &links[i]
		if master := byIndex[l.master]; master != nil && l.bonded() {
			l.Bond = master.Name
		}
		if lower := byIndex[l.lower]; lower != nil && l.kind == "vlan" {
			l.Parent = lower.Name
		}
	}
	return links
}

func indexLinks(links []link) map[int]*link {
	byIndex := make(map[int]*link, len(links))
	for i := range links {
		byIndex[links[i].Index] = &links[i]
	}
	return byIndex
}

func (l *link) bonded() bool { return l.masterKind == "bond" || l.masterKind == "team" }

// forwarding reports whether the machine passes traffic on between the chosen ports.
// What it does for its own containers does not count: beside real ports, no virtual one does.
func (ps Patterns) forwarding(links []link) (bridges, routes bool) {
	isReal := func(l link) bool { return ps.choose(&l) && (l.kind == "" || l.kind == "dsa") }
	hasReal, byIndex := slices.ContainsFunc(links, isReal), indexLinks(links)

	inBridge, routed := map[int]int{}, map[*link]bool{} // The first way into each bridge; the interfaces that route.
	for i := range links {
		l := &links[i]
		if !l.enabled || !ps.choose(l) || hasReal && !isReal(*l) {
			continue
		}

		if bond := byIndex[l.master]; bond != nil && l.bonded() {
			l = bond
		}
		if bridge := byIndex[l.master]; bridge != nil && l.bridged() {
			if inBridge[bridge.Index] == 0 {
				inBridge[bridge.Index] = l.Index
			}
			bridges = bridges || inBridge[bridge.Index] != l.Index
			l = bridge
		}
		if l.forwards && len(l.addresses) > 0 {
			routed[l] = true
		}
	}
	return bridges, len(routed) > 1
}

// capabilitiesOf returns the system capabilities of a port's machine.
func capabilitiesOf(p hardware.Port) (capabilities uint16) {
	if p.Bridges {
		capabilities |= lldpid.Bridge
	}
	if p.Routes {
		capabilities |= lldpid.Router
	}

	if capabilities == 0 {
		return lldpid.Station
	}
	return capabilities
}
