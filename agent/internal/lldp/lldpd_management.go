package lldp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Left to itself lldpd advertises the machine's first address of each family, which
// on RoCE may be a rail's. The agent then gives it a pattern with the others.

// ourPattern ends a pattern that an agent has set. It excludes nothing, and tells
// ours from the operator's even after a kill.
const ourPattern = ",!rackvane"

// managementPattern returns the pattern that lldpd needs, or "" if its own choice
// has every address.
func (c *Config) managementPattern(links []link) string {
	var present, unprompted []netip.Addr
	for _, l := range links {
		for _, prefix := range l.addresses {
			ip := prefix.Addr()
			present = append(present, ip)
			if l.enabled && !slices.ContainsFunc(unprompted, func(other netip.Addr) bool { return other.Is4() == ip.Is4() }) {
				unprompted = append(unprompted, ip)
			}
		}
	}

	wanted := slices.Clone(unprompted)
	if slices.Contains(present, c.Management) {
		wanted = []netip.Addr{c.Management}
	} else {
		for _, address := range advertisedOn(0, candidates(links)) {
			wanted = append(wanted, address.IP)
		}
	}

	if !slices.ContainsFunc(wanted, func(ip netip.Addr) bool { return !slices.Contains(unprompted, ip) }) {
		return ""
	}

	var spelled []string
	for _, ip := range wanted {
		spelled = append(spelled, ip.String())
	}
	slices.Sort(spelled)
	return strings.Join(slices.Compact(spelled), ",") + ourPattern
}

// setManagementPattern sets a pattern, or with "" takes ours back. It leaves the
// operator's as it is.
func (c lldpcli) setManagementPattern(ctx context.Context, pattern string) error {
	current, err := c.managementPattern(ctx)
	switch {
	case err != nil, current == pattern:
	case current != "" && !strings.HasSuffix(current, ourPattern):
	case pattern == "":
		_, err = c.run(ctx, "unconfigure", "system", "ip", "management", "pattern")
	default:
		_, err = c.run(ctx, "configure", "system", "ip", "management", "pattern", pattern)
	}
	return err
}

func (c lldpcli) managementPattern(ctx context.Context) (string, error) {
	output, err := c.run(ctx, "show", "configuration")
	if err != nil {
		return "", err
	}

	var report struct {
		Configuration some[struct {
			Config some[struct {
				Pattern some[shownValue] `json:"mgmt-pattern"`
			}]
		}]
	}
	if err := json.Unmarshal(output, &report); err != nil {
		return "", fmt.Errorf("cannot read lldpcli's answer: %w", err)
	}

	if pattern := report.Configuration.first().Config.first().Pattern.first().Value; pattern != "(none)" {
		return pattern, nil
	}
	return "", nil
}
