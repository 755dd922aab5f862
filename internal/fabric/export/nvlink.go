package export

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
)

// domain returns the host's NVLink domain as a label's value, or nothing.
func (h host) domain() string {
	if name := h.GetNvlinkDomain(); name == "" || hostName.MatchString(name) {
		return name
	}
	return text.Digest(h.GetNvlinkDomain())
}

// SlurmBlocks returns topology.conf for the plug-in topology/block, with a block for each
// NVLink domain. Slurm takes neighbouring blocks to be close, so they go in the tree's order.
func (t *Tree) SlurmBlocks() ([]byte, error) {
	linked := slices.DeleteFunc(slices.Clone(t.hosts), func(h host) bool { return h.domain() == "" })
	if len(linked) == 0 {
		return nil, errors.New("no host is known to be in an NVLink domain; it takes an agent on GPUs whose fabric has a cluster UUID")
	}
	slices.SortStableFunc(linked, func(a, b host) int {
		return slices.CompareFunc(a.pathFromRoot(), b.pathFromRoot(), text.CompareNatural)
	})

	var domains []string
	hostsIn := map[string][]string{}
	for _, h := range linked {
		if hostsIn[h.domain()] == nil {
			domains = append(domains, h.domain())
		}
		hostsIn[h.domain()] = append(hostsIn[h.domain()], h.name)
	}

	conf := append(t.heading(), "# For topology/block. This form is untried on a real Slurm.\n"...)
	if others := len(t.hosts) - len(linked); others > 0 {
		conf = fmt.Appendf(conf, "# Hosts left out, in no known NVLink domain: %d.\n", others)
	}

	smallest := len(linked)
	for _, domain := range domains {
		hosts := hostsIn[domain]
		smallest = min(smallest, len(hosts))
		conf = fmt.Appendf(conf, "# NVLink domain %s\nBlockName=block-%s Nodes=%s\n", domain, text.Digest(domain), hostlist.Compress(hosts))
	}
	return fmt.Appendf(conf, "BlockSizes=%d\n", smallest), nil
}

func (h host) pathFromRoot() []string {
	path := h.tiers()
	slices.Reverse(path)
	return path
}
