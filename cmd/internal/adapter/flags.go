package adapter

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

// AddFlags adds the flags that all adapters have. name is the scheduler's, unless one is given.
func (c *Config) AddFlags(flags *pflag.FlagSet, name string) {
	flags.Var(&c.MaxOut, "max-out", "the most `nodes` to have out of service at once: a number, or a share")
	flags.StringVar(&c.Name, "name", name, "the scheduler's `name` on the server; each cluster needs its own")
	flags.DurationVar(&c.Interval, "interval", DefaultInterval, "the time between two readings of the scheduler")
}

// CheckFlags says what is wrong with their values.
func (c *Config) CheckFlags() error {
	if c.Interval < 100*time.Millisecond || c.Interval > 10*time.Minute {
		return errors.New("--interval must be from 100ms to 10m")
	}
	return nil
}
