package shape

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

const maxTier = 15

var railName = yang.ColumnFor[*yang.TopologyRail]("name")

var (
	defaultManagementNodes = []string{"*mgmt*", "oob*", "*-oob*"}
	defaultManagementPorts = []string{"mgmt*", "management*", "ma1", "me0", "fxp0", "oob*", "bmc*", "ipmi*", "idrac*", "ilo*"}
)

// Config steers the inference of tiers and rails.
type Config rackvane.Fabric

// Validate returns every fault in the settings.
func Validate(settings rackvane.Fabric) error {
	_, err := Config(settings).checked()
	return err
}

// checked returns the settings with their defaults.
func (c Config) checked() (Config, error) {
	if c.ManagementNodes == nil {
		c.ManagementNodes = defaultManagementNodes
	}
	if c.ManagementPorts == nil {
		c.ManagementPorts = defaultManagementPorts
	}

	var found faults.List
	if !networkName.Fits(c.ComputeNetwork) && c.ComputeNetwork != "" || strings.EqualFold(c.ComputeNetwork, fabric.Management) {
		found.Addf("fabric.compute-network: give the name of an InfiniBand target, or one of Ethernet's as 'rackvane topology' lists them")
	}

	patterns := slices.Concat(c.ManagementNodes, c.ManagementPorts)
	for i, o := range c.Overrides {
		patterns = append(patterns, o.Node)
		switch {
		case o.Node == "" || (o.Tier == nil && o.Rail == ""):
			found.Addf("fabric.overrides[%d]: give a node, and a tier or a rail", i)
		case o.Tier != nil && (*o.Tier < 0 || *o.Tier > maxTier):
			found.Addf("fabric.overrides[%d]: give a tier from 0 (host) to %d", i, maxTier)
		case !railName.Fits(o.Rail):
			found.Addf("fabric.overrides[%d]: name the rail in one line of at most %d bytes", i, railName.MaxLength)
		}
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || text.Clean(pattern) != pattern {
			found.Addf("fabric: %q is no pattern; use *, ? and [a-z] as in a shell", pattern)
		}
	}
	return c, found.Err()
}

// matches lets * cross a slash, which in a port's name parts no folders.
func matches(pattern, name string) bool {
	fold := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "\x00") }
	matched, _ := path.Match(fold(pattern), fold(name))
	return matched
}

func firstMatch(patterns []string, name string) string {
	for _, pattern := range patterns {
		if matches(pattern, name) {
			return pattern
		}
	}
	return ""
}

// stated returns what the overrides say of a node.
func (c Config) stated(n *fabric.Node) (all rackvane.FabricOverride) {
	for _, o := range slices.Backward(c.Overrides) {
		if !matches(o.Node, n.GetName()) && !matches(o.Node, n.GetId()) {
			continue
		}
		if o.Tier != nil {
			all.Tier = o.Tier
		}
		if o.Rail != "" {
			all.Rail = o.Rail
		}
	}
	return all
}

// nodeRule returns the pattern that takes a node for a switch of the management network, if it is no host.
func (c Config) nodeRule(n *fabric.Node) string {
	if c.stated(n).Tier != nil {
		return ""
	}
	return firstMatch(c.ManagementNodes, n.GetName())
}

// managementRule returns what markManagement does for a link, if neither end is a switch that runs the agent.
func (c Config) managementRule(link *fabric.Link) (rule string) {
	for _, n := range slices.SortedFunc(slices.Values([]*fabric.Node{link.A, link.B}), fabric.Compare) {
		rule = cmp.Or(firstMatch(c.ManagementPorts, link.Port(n)), rule)
		if !tellsOfCompute(n) {
			rule = cmp.Or(c.nodeRule(n), rule)
		}
	}
	return rule
}

// markManagement marks the management network, and returns the pattern that
// marked each of its links.
func (c Config) markManagement(f *fabric.Fabric) map[*fabric.Link]string {
	rules, byPort := map[*fabric.Link]string{}, map[string]string{}
	switches := c.agentSwitches(f)
	for _, n := range f.Nodes {
		ofNode := ""
		if !tellsOfCompute(n) || switches[n] {
			ofNode = c.nodeRule(n)
		}
		n.Management = ofNode != ""

		for _, link := range n.Links {
			rule, known := byPort[link.Port(n)]
			if !known {
				rule = firstMatch(c.ManagementPorts, link.Port(n))
				byPort[link.Port(n)] = rule
			}
			if ofNode != "" {
				rule = ofNode
			}
			if rule != "" {
				link.Management, rules[link] = true, rule
			}
		}
	}

	// A switch whose every link is for management belongs to that network too.
	for _, n := range f.Nodes {
		if !tellsOfCompute(n) && !isStation(n) && len(n.Links) > 0 && !slices.ContainsFunc(n.Links, func(l *fabric.Link) bool { return !l.Management }) {
			n.Management = c.stated(n).Tier == nil
		}
	}
	return rules
}
