package collector

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rackvane/rackvane/collector/internal/cluster"
	"github.com/rackvane/rackvane/collector/internal/discovery"
	"github.com/rackvane/rackvane/collector/internal/shape"
	"github.com/rackvane/rackvane/collector/internal/topology"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
)

const (
	defaultForgetAfter = time.Hour
	maxDomainBytes     = 64 // The model's limit.
)

type (
	// A Link is a cable that the operator lists.
	Link = topology.Link
	// An Endpoint is a port of a node, which goes by its name or its chassis ID.
	Endpoint = topology.Endpoint
	// EtcdConfig holds the settings of a cluster, which is off without an endpoint.
	EtcdConfig = cluster.Config
	// FabricConfig steers the inference of tiers and rails.
	FabricConfig = shape.Config
	// A FabricOverride states the place of the nodes whose names match a pattern.
	FabricOverride = shape.Override
	// DiscoveryConfig holds the settings of discovery, which is off without a prefix.
	DiscoveryConfig = discovery.Config
	// A DiscoveryRule allows a prefix, and says how to log in to the devices in it.
	DiscoveryRule = discovery.Rule
)

// Config holds the settings of a collector or of a controller.
type Config struct {
	northbound.Config `mapstructure:",squash"`

	// Domain names a collector's domain.
	Domain string `mapstructure:"domain"`
	// Targets are the devices that a collector reads.
	Targets   []southbound.Target `mapstructure:"targets"`
	Discovery DiscoveryConfig     `mapstructure:"discovery"`
	// PollInterval is for targets that are polled. The default is 30s.
	PollInterval time.Duration         `mapstructure:"poll-interval"`
	Poller       southbound.SNMPConfig `mapstructure:"poller"`
	Compute      ComputeConfig         `mapstructure:"compute"`
	Pool         PoolConfig            `mapstructure:"pool"`
	QPCache      QPCacheConfig         `mapstructure:"qp-cache"`
	Etcd         EtcdConfig            `mapstructure:"etcd"`

	// Domains are the collectors, or lower controllers, that a controller reads.
	Domains []Domain `mapstructure:"domains"`

	// CrossLinks are cables that LLDP cannot see.
	CrossLinks []Link        `mapstructure:"cross-links"`
	Fabric     FabricConfig  `mapstructure:"fabric"`
	History    HistoryConfig `mapstructure:"history"`
	// ForgetAfter is how long a silent target's data stays. The default is 1h.
	ForgetAfter time.Duration `mapstructure:"forget-after"`
}

// ComputeConfig says how to find capacity in the LLDP data that switches relay.
type ComputeConfig struct {
	TLV compute.TLVConfig `mapstructure:"tlv"`
}

// A Domain is a collector or a lower controller, and the way to log in to it.
type Domain struct {
	Name              string `mapstructure:"name"`
	southbound.Target `mapstructure:",squash"`
	// Addresses are the members of a cluster, besides or in place of Address.
	Addresses []string `mapstructure:"addresses"`
}

// members returns the way to each address. The first stands for the domain.
func (d Domain) members() (members []southbound.Target) {
	if d.Address != "" || len(d.Addresses) == 0 {
		members = append(members, d.Target)
	}
	for _, address := range d.Addresses {
		if member := d.Target; address != d.Address || address == "" {
			member.Address = address
			members = append(members, member)
		}
	}
	return members
}

func (cfg Config) check(controller bool) error {
	switch {
	case controller && (len(cfg.Targets) > 0 || len(cfg.Discovery.Allow) > 0) && len(cfg.Domains) == 0:
		return errors.New("a controller reads domains, not targets; list the collectors under domains")
	case !controller && len(cfg.Domains) > 0 && len(cfg.Targets) == 0:
		return errors.New("a collector reads targets, not domains; run 'rackvane controller' for these settings")
	case !cfg.Etcd.On() && (cfg.Etcd.Advertise != "" || cfg.Etcd.Username != "" || cfg.Etcd.TLS != northbound.TLS{}):
		return errors.New("etcd.endpoints is not set; list etcd's client URLs, or remove the section etcd")
	case cfg.ForgetAfter < 0:
		return errors.New("forget-after is negative; give a duration such as 1h")
	case !isDomainName(cfg.Domain):
		return fmt.Errorf("domain: use one line of at most %d bytes", maxDomainBytes)
	}
	names := map[string]bool{"": true}
	for i, domain := range cfg.Domains {
		if names[domain.Name] || !isDomainName(domain.Name) {
			return fmt.Errorf("domains[%d]: give each domain a name of its own, one line of at most %d bytes; a cluster's members go under one domain's addresses", i, maxDomainBytes)
		}
		names[domain.Name] = true
	}
	for i, link := range cfg.CrossLinks {
		for _, word := range []string{link.A.Node, link.A.Port, link.B.Node, link.B.Port} {
			if word == "" || text.Truncate(text.Clean(word), 255) != word {
				return fmt.Errorf("cross-links[%d]: give a node and a port for both a and b, each one line of at most 255 bytes", i)
			}
		}
	}
	return nil
}

func isDomainName(name string) bool { return len(name) <= maxDomainBytes && text.Clean(name) == name }

func (cfg Config) forgetAfter() time.Duration { return cmp.Or(cfg.ForgetAfter, defaultForgetAfter) }
