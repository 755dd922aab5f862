package collector

import (
	"slices"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/discovery"
	"github.com/rackvane/rackvane/collector/internal/history"
	"github.com/rackvane/rackvane/collector/internal/joining"
	"github.com/rackvane/rackvane/collector/internal/shape"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/southbound"
)

// Validate returns an error that wraps one for each fault in a collector's settings, or
// nil. It reads the files that they name, and touches neither the network nor the state.
func (cfg Config) Validate() error {
	found := cfg.sharedFaults(false)
	found.Add(southbound.ValidateTargets(cfg.Targets...))
	_, err := discovery.NewPolicy(cfg.Discovery, func(t rackvane.Target) error { return southbound.ValidateTargets(t) })
	found.Add(err)

	found.Add(joining.Validate(cfg.Join, cfg.Common))
	_, err = parsePool(cfg.Pool, cfg.Domain)
	found.Add(err)
	_, err = qppolicy.Parse(cfg.QPCache)
	found.Add(err)

	if cfg.clustered() {
		found.Add(cluster.Validate(cfg.Etcd, cfg.Domain, cfg.Common))
	}
	return found.Err()
}

// ValidateController is Validate for a controller.
func (cfg Config) ValidateController() error {
	var members []rackvane.Target
	for _, domain := range cfg.Domains {
		members = append(members, domainMembers(domain)...)
	}

	found := cfg.sharedFaults(true)
	found.Add(southbound.ValidateTargets(members...))
	return found.Err()
}

// sharedFaults checks the settings that both roles use.
func (cfg Config) sharedFaults(controller bool) (found faults.List) {
	found.Add(cfg.check(controller))
	found.Add(daemon.Validate(cfg.Common))
	found.Add(southbound.ValidatePolling(cfg.PollInterval, cfg.Poller))
	found.Add(shape.Validate(cfg.Fabric))
	found.Add(history.Validate(cfg.History))

	_, err := readPlan(cfg.Cabling)
	found.Add(err)
	_, err = compute.ParseTLV(cfg.Compute.TLV)
	found.AddUnder("compute.tlv: ", err)
	return found
}

// check returns the faults in those settings that belong to no part.
func (cfg Config) check(controller bool) error {
	var found faults.List
	if controller && (len(cfg.Targets) > 0 || cfg.TargetsFile != "" || len(cfg.Discovery.Allow) > 0) && len(cfg.Domains) == 0 {
		found.Addf("a controller reads domains, not targets; list the collectors under domains")
	}
	if !controller && len(cfg.Domains) > 0 && len(cfg.Targets) == 0 && cfg.TargetsFile == "" {
		found.Addf("a collector reads targets, not domains; run 'rackvane controller' for these settings")
	}
	if !cfg.clustered() && (cfg.Etcd.Advertise != "" || cfg.Etcd.Username != "" || cfg.Etcd.TLS != rackvane.TLS{}) {
		found.Addf("etcd.endpoints is not set; list etcd's client URLs, or remove the section etcd")
	}
	if cfg.RememberFor < 0 {
		found.Addf("remember-for is negative; give a duration such as 720h")
	}
	if cfg.ForgetAfter < 0 {
		found.Addf("forget-after is negative; give a duration such as 1h")
	}

	if !domainName.Fits(cfg.Domain) {
		found.Addf("domain: use one line of at most %d bytes", domainName.MaxLength)
	}
	names := map[string]bool{"": true}
	for i, domain := range cfg.Domains {
		if names[domain.Name] || !domainName.Fits(domain.Name) {
			found.Addf("domains[%d]: give each domain a name of its own, one line of at most %d bytes; "+
				"a cluster's members go under one domain's addresses", i, domainName.MaxLength)
		}
		names[domain.Name] = true
	}

	unfit := func(word string) bool { return word == "" || text.Truncate(text.Clean(word), 255) != word }
	for i, link := range cfg.CrossLinks {
		if slices.ContainsFunc([]string{link.A.Node, link.A.Port, link.B.Node, link.B.Port}, unfit) {
			found.Addf("cross-links[%d]: give a node and a port for both a and b, each one line of at most 255 bytes", i)
		}
	}
	return found.Err()
}
