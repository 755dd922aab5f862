package collector

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

const defaultForgetAfter = time.Hour

var domainName = yang.ColumnFor[*yang.TopologyDomain]("name")

// Config holds the settings of a collector or of a controller.
type Config struct {
	rackvane.Common `mapstructure:",squash"`

	// Domain names a collector's domain.
	Domain string `mapstructure:"domain"`
	// Targets are the devices that a collector reads.
	Targets   []rackvane.Target  `mapstructure:"targets"`
	Discovery rackvane.Discovery `mapstructure:"discovery"`
	// PollInterval is for targets that are polled. The default is 30s.
	PollInterval time.Duration           `mapstructure:"poll-interval"`
	Poller       rackvane.Poller         `mapstructure:"poller"`
	Compute      rackvane.RelayedCompute `mapstructure:"compute"`
	Pool         rackvane.PoolManager    `mapstructure:"pool"`
	QPCache      rackvane.QPPolicy       `mapstructure:"qp-cache"`
	Etcd         rackvane.Etcd           `mapstructure:"etcd"`

	// Domains are the collectors, or lower controllers, that a controller reads.
	Domains []rackvane.Domain `mapstructure:"domains"`

	// CrossLinks are cables that LLDP cannot see.
	CrossLinks []rackvane.Link  `mapstructure:"cross-links"`
	Fabric     rackvane.Fabric  `mapstructure:"fabric"`
	History    rackvane.History `mapstructure:"history"`
	// ForgetAfter is how long a silent target's data stays. The default is 1h.
	ForgetAfter time.Duration `mapstructure:"forget-after"`
}

// domainMembers returns the way to each address. The first stands for the domain.
func domainMembers(d rackvane.Domain) (members []rackvane.Target) {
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
	case !cfg.clustered() && (cfg.Etcd.Advertise != "" || cfg.Etcd.Username != "" || cfg.Etcd.TLS != rackvane.TLS{}):
		return errors.New("etcd.endpoints is not set; list etcd's client URLs, or remove the section etcd")
	case cfg.ForgetAfter < 0:
		return errors.New("forget-after is negative; give a duration such as 1h")
	case !domainName.Fits(cfg.Domain):
		return fmt.Errorf("domain: use one line of at most %d bytes", domainName.MaxLength)
	}
	names := map[string]bool{"": true}
	for i, domain := range cfg.Domains {
		if names[domain.Name] || !domainName.Fits(domain.Name) {
			return fmt.Errorf("domains[%d]: give each domain a name of its own, one line of at most %d bytes; a cluster's members go under one domain's addresses", i, domainName.MaxLength)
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

func (cfg Config) forgetAfter() time.Duration { return cmp.Or(cfg.ForgetAfter, defaultForgetAfter) }

func (cfg Config) clustered() bool { return len(cfg.Etcd.Endpoints) > 0 }
