package qpcache

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/driver"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	defaultInterval   = time.Second
	minInterval       = 10 * time.Millisecond
	defaultCapacity   = 512
	defaultLoadPeriod = time.Minute
	maxKeyBytes       = 32 // of a node's or a NIC's name in the model
)

// Config holds the settings under qp-cache.
type Config struct {
	qppolicy.Settings `mapstructure:",squash"`

	// Kernel is whether to sample this machine's RDMA devices. The default is true.
	Kernel *bool `mapstructure:"kernel"`
	// Interval is the time between samples. The default is a second.
	Interval time.Duration `mapstructure:"interval"`
	// Capacity is how many contexts a NIC holds. The default is 512.
	Capacity int `mapstructure:"capacity"`
	// Services are the rules that name a QP's service. The default name is its process's.
	Services []rdma.Rule `mapstructure:"services"`
	// AdmissionSocket is the Unix socket on which applications ask for QPs.
	// Without it nothing is shared.
	AdmissionSocket string `mapstructure:"admission-socket" setting:"path"`
	// NICs are those that need settings of their own.
	NICs []NICConfig `mapstructure:"nics"`
}

// NICConfig holds the settings of one NIC.
type NICConfig struct {
	// Name is the RDMA device's, such as mlx5_0.
	Name     string `mapstructure:"name"`
	Capacity int    `mapstructure:"capacity"`
	// Driver is "advice", the default, "external" or "simulated".
	Driver string `mapstructure:"driver"`
	// Socket is where an external driver listens.
	Socket string `mapstructure:"socket" setting:"path"`
	// Misses replaces the estimate of activity.
	Misses rdma.Counter `mapstructure:"misses"`
	// LoadPeriod is the cycle of a simulated NIC, which is overloaded in the
	// middle half of it. The default is a minute.
	LoadPeriod time.Duration `mapstructure:"load-period"`
}

func (c Config) validate() error {
	if c.Interval != 0 && c.Interval < minInterval {
		return fmt.Errorf("qp-cache.interval is %v; give at least %v, with its unit", c.Interval, minInterval)
	}
	if err := CheckCapacity(cmp.Or(c.Capacity, defaultCapacity)); err != nil {
		return fmt.Errorf("qp-cache.%w", err)
	}
	listed := map[string]bool{}
	for _, nic := range c.NICs {
		if err := nic.validate(); err != nil {
			return fmt.Errorf("qp-cache.nics, %q: %w", nic.Name, err)
		}
		if listed[nic.Name] {
			return fmt.Errorf("qp-cache.nics lists %q twice; keep one", nic.Name)
		}
		listed[nic.Name] = true
	}
	return nil
}

// CheckCapacity refuses a size that no cache can have.
func CheckCapacity(contexts int) error {
	if contexts < 1 || contexts > swap.MaxCapacity {
		return fmt.Errorf("capacity is %d; give a number of contexts from 1 to %d", contexts, swap.MaxCapacity)
	}
	return nil
}

func (n NICConfig) validate() error {
	switch {
	case n.Name == "":
		return errors.New("name is missing; give the RDMA device's")
	case n.Driver != "" && n.Driver != "advice" && n.Driver != "external" && n.Driver != "simulated":
		return fmt.Errorf("driver is %q; use advice, external or simulated", n.Driver)
	case (n.Driver == "external") != (n.Socket != ""):
		return errors.New("driver: external and socket go together; give both or neither")
	case n.Misses.File != "" && len(n.Misses.Command) > 0:
		return errors.New("misses has a file and a command; keep one")
	case n.Driver == "simulated" && n.Misses.IsSet():
		return errors.New("a simulated NIC counts its own misses; remove misses")
	case n.LoadPeriod != 0 && (n.Driver != "simulated" || n.LoadPeriod < minInterval):
		return fmt.Errorf("load-period is for driver: simulated, and is at least %v", minInterval)
	}
	return CheckCapacity(cmp.Or(n.Capacity, defaultCapacity))
}

func (n NICConfig) newDriver(policy driver.Policy) driver.Driver {
	switch n.Driver {
	case "external":
		return driver.NewExternal(policy, n.Socket, n.Name, n.Capacity)
	case "simulated":
		return driver.NewSimulated(policy, n.Capacity, cmp.Or(n.LoadPeriod, defaultLoadPeriod))
	}
	return driver.NewAdvice(policy)
}

func key(name string) string { return text.Shorten(text.Clean(name), maxKeyBytes) }
