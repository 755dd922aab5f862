// Package snmp polls devices over SNMPv2c and v3, and receives their traps.
package snmp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/faults"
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

// Validate returns every fault in the settings.
func Validate(c rackvane.Poller) error {
	var found faults.List
	if c.Workers < 0 || c.Workers > maxWorkers {
		found.Addf("poller.workers must be from 1 to %d", maxWorkers)
	}
	if c.Timeout != 0 && (c.Timeout < minTimeout || c.Timeout > time.Minute) {
		found.Addf("poller.timeout must be from %v to 1m; give a duration such as 2s", minTimeout)
	}
	if c.Retries != nil && (*c.Retries < 0 || *c.Retries > maxRetries) {
		found.Addf("poller.retries must be from 0 to %d", maxRetries)
	}

	if c.Traps.Listen == "" && (c.Traps.Community != "" || len(c.Traps.Users) > 0) {
		found.Addf(`poller.traps has credentials but no address; add listen, such as ":162"`)
	}
	found.AddUnder("poller.traps: ", snmpwire.ValidateCommunity(c.Traps.Community))
	for _, user := range c.Traps.Users {
		found.AddUnder("poller.traps: ", snmpwire.User(user).Validate())
	}
	return found.Err()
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
	router  *trapRouter
	traps   *receiver // nil when off
}

// NewDriver checks the settings and binds the trap port, if there is one.
func NewDriver(cfg rackvane.Poller, env Env) (_ *Driver, err error) {
	if err := Validate(cfg); err != nil {
		return nil, err
	}

	d := &Driver{
		env:     env,
		timeout: cmp.Or(cfg.Timeout, defaultTimeout),
		retries: *cmp.Or(cfg.Retries, new(defaultRetries)),
		workers: newPool(cmp.Or(cfg.Workers, defaultWorkers)),
		router:  newTrapRouter(),
	}
	if cfg.Traps.Listen != "" {
		if d.traps, err = newReceiver(cfg.Traps, env, d.router); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Open checks a target's credentials.
func (d *Driver) Open(target rackvane.Target) (session.Session, error) {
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
	user      rackvane.SNMPUser
}

func credentialOf(target rackvane.Target) (credential, error) {
	c := credential{target.Community, rackvane.SNMPUser{
		Name: target.Username, Auth: target.Auth, AuthPassword: cmp.Or(target.AuthPassword, target.Password),
		Priv: target.Priv, PrivPassword: target.PrivPassword,
	}}

	switch hasUser := c.user != (rackvane.SNMPUser{}); {
	case hasUser && c.community != "":
		return credential{}, errors.New("community is for SNMPv2c, and username and passwords are for v3; keep one kind")
	case c.community != "":
		return c, snmpwire.ValidateCommunity(c.community)
	case c.user.Name == "":
		return credential{}, errors.New("give a community for SNMPv2c, or a username and an auth-password for v3")
	}
	return c, snmpwire.User(c.user).Validate()
}
