package collector

import (
	"time"

	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
)

// Config holds a collector's settings.
type Config struct {
	northbound.Config `mapstructure:",squash"`

	Domain       string                `mapstructure:"domain"`
	Targets      []southbound.Target   `mapstructure:"targets"`
	PollInterval time.Duration         `mapstructure:"poll-interval"`
	Poller       southbound.SNMPConfig `mapstructure:"poller"`
	Pool         PoolConfig            `mapstructure:"pool"`
	QPCache      QPCacheConfig         `mapstructure:"qp-cache"`
}
