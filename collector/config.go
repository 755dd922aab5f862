package collector

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/yang"
)

const (
	defaultForgetAfter = time.Hour
	defaultRememberFor = 30 * 24 * time.Hour
)

var domainName = yang.ColumnFor[*yang.TopologyDomain]("name")

// Config holds the settings of a collector or of a controller.
type Config struct {
	rackvane.Common `mapstructure:",squash"`

	// Domain names a collector's domain.
	Domain string `mapstructure:"domain"`
	// Targets are the devices that a collector reads.
	Targets []rackvane.Target `mapstructure:"targets"`
	// TargetsFile is a CSV file of further targets, which is followed.
	TargetsFile string             `mapstructure:"targets-file" setting:"path"`
	Discovery   rackvane.Discovery `mapstructure:"discovery"`
	Join        rackvane.Join      `mapstructure:"join"`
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
	Cabling    rackvane.Cabling `mapstructure:"cabling"`
	History    rackvane.History `mapstructure:"history"`
	// ForgetAfter is how long a silent target's data stays. The default is 1h.
	ForgetAfter time.Duration `mapstructure:"forget-after"`
	// RememberFor is how long what is lost stays in the fabric as built. The default is 720h.
	RememberFor time.Duration `mapstructure:"remember-for"`
}

// domainMembers returns the way to each address. The first stands for the domain.
func domainMembers(d rackvane.Domain) (members []rackvane.Target) {
	d.Target.Name = "" // The settings give it the domain's.
	if d.Address != "" || len(d.Addresses) == 0 {
		members = append(members, d.Target)
	}
	for _, address := range d.Addresses {
		member := d.Target
		if address != d.Address || address == "" {
			member.Address = address
			members = append(members, member)
		}
	}
	return members
}

func (cfg Config) forgetAfter() time.Duration { return cmp.Or(cfg.ForgetAfter, defaultForgetAfter) }

func (cfg Config) rememberFor() time.Duration { return cmp.Or(cfg.RememberFor, defaultRememberFor) }

func (cfg Config) clustered() bool { return len(cfg.Etcd.Endpoints) > 0 }
