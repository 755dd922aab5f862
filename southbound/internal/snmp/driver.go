// Package snmp polls devices over SNMPv2c and v3, and receives their traps.
package snmp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

const (
	defaultWorkers = 16
	maxWorkers     = 1024
	defaultTimeout = 2 * time.Second
	minTimeout     = 10 * time.Millisecond
	defaultRetries = 2
	maxRetries     = 10
)

// Config holds the settings of polls and of the trap receiver.
type Config struct {
	// Workers is how many devices that answer promptly are walked at once. Four
	// times as many slow ones are walked beside them. The default is 16.
	Workers int `mapstructure:"workers"`
	// Timeout is how long to wait for each answer. The default is 2s.
	Timeout time.Duration `mapstructure:"timeout"`
	// Retries is how often an unanswered request is sent again. The default is 2.
	Retries *int `mapstructure:"retries"`
	// Traps configures the receiver of traps and informs.
	Traps TrapConfig `mapstructure:"traps"`
}

// TrapConfig holds the settings of the trap receiver. It admits a target's own
// community or user, and those given here.
type TrapConfig struct {
	// Listen is the UDP address, as HOST:PORT. Without it the receiver is off.
	Listen    string          `mapstructure:"listen"`
	Community string          `mapstructure:"community"`
	Users     []snmpwire.User `mapstructure:"users"`
}

func (c Config) validate() error {
	switch {
	case c.Workers < 0 || c.Workers > maxWorkers:
		return fmt.Errorf("poller.workers must be from 1 to %d", maxWorkers)
	case c.Timeout != 0 && (c.Timeout < minTimeout || c.Timeout > time.Minute):
		return fmt.Errorf("poller.timeout must be from %v to 1m; give a duration such as 2s", minTimeout)
	case c.Retries != nil && (*c.Retries < 0 || *c.Retries > maxRetries):
		return fmt.Errorf("poller.retries must be from 0 to %d", maxRetries)
	case c.Traps.Listen == "" && (c.Traps.Community != "" || len(c.Traps.Users) > 0):
		return errors.New(`poller.traps has credentials but no address; add listen, such as ":162"`)
	}
	return nil
}

// Env is what the driver shares with the other protocols.
type Env struct {
	Interval   time.Duration // between polls
	Enterprise mib.Enterprise
	TLV        compute.TLV
	StateDir   string // keeps the trap receiver's engine ID; may be empty
	Log        *slog.Logger
}

// A Driver makes sessions that share a pool of workers and a trap receiver.
type Driver struct {
	env     Env
	timeout time.Duration
	retries int
	workers *pool
	roster  *roster
	traps   *receiver // nil when off
}

// NewDriver checks the settings and binds the trap port, if there is one.
func NewDriver(cfg Config, env Env) (_ *Driver, err error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	d := &Driver{
		env:     env,
		timeout: cmp.Or(cfg.Timeout, defaultTimeout),
		retries: *cmp.Or(cfg.Retries, new(defaultRetries)),
		workers: newPool(cmp.Or(cfg.Workers, defaultWorkers)),
		roster:  newRoster(),
	}
	if cfg.Traps.Listen != "" {
		if d.traps, err = newReceiver(cfg.Traps, env, d.roster); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Open checks a target's credentials.
func (d *Driver) Open(target session.Target) (session.Session, error) {
	login, err := credentialOf(target)
	if err != nil {
		return nil, err
	}
	return newDevice(d, target.Address, login), nil
}

// Run receives traps until ctx ends. Polls do not need it.
func (d *Driver) Run(ctx context.Context) error {
	if d.traps == nil {
		return nil
	}
	return d.traps.run(ctx)
}

// Close frees the trap port.
func (d *Driver) Close() error {
	if d.traps == nil {
		return nil
	}
	return d.traps.close()
}

// A credential is a v2c community or a v3 user.
type credential struct {
	community string
	user      snmpwire.User
}

func credentialOf(target session.Target) (credential, error) {
	c := credential{target.Community, snmpwire.User{
		Name: target.Username, Auth: target.Auth, AuthPassword: cmp.Or(target.AuthPassword, target.Password),
		Priv: target.Priv, PrivPassword: target.PrivPassword,
	}}
	switch hasUser := c.user != (snmpwire.User{}); {
	case hasUser && c.community != "":
		return credential{}, errors.New("community is for SNMPv2c, and username and passwords are for v3; keep one kind")
	case c.community != "":
		return c, snmpwire.ValidateCommunity(c.community)
	case c.user.Name == "":
		return credential{}, errors.New("give a community for SNMPv2c, or a username and an auth-password for v3")
	}
	return c, c.user.Validate()
}
