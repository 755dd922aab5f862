// Package agent runs on a node: it measures the node's compute, trades that with
// neighbours over LLDP, and serves what it knows.
package agent

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/agent/internal/renewal"
	"github.com/rackvane/rackvane/internal/process/daemon"
	"github.com/rackvane/rackvane/internal/process/restart"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	role         = "agent"
	maxNameBytes = 255 // The limit of LLDP's system name.
)

// An Agent is one node's agent.
type Agent struct {
	daemon  *daemon.Daemon
	started Config
	// reloads are the parts that take new settings while they run.
	reloads []func(Config) error
	// monitor has the measured devices.
	monitor *capacity.Monitor
	// renewer has all reloads of the servers pass through it, since it causes some.
	renewer *renewal.Renewer
}

// New validates the settings, opens the stored state and binds the listeners. It
// starts nothing. Run frees what it took.
func New(cfg Config) (*Agent, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	name, err := nodeName(cfg.Name)
	if err != nil {
		return nil, err
	}

	d, err := daemon.New(role, cfg.Common)
	if err != nil {
		return nil, err
	}
	d.Name = name

	a := &Agent{daemon: d, started: cfg}
	for _, setUp := range []func(Config) error{a.setUpCompute, a.setUpPool, a.setUpQPCache, a.listen, a.setUpRenewal} {
		if err := setUp(cfg); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return a, nil
}

func nodeName(name string) (_ string, err error) {
	if name == "" {
		if name, err = os.Hostname(); err != nil {
			return "", fmt.Errorf("no host name (%w); set name", err)
		}
	}
	if len(name) > maxNameBytes {
		return "", fmt.Errorf("name is over %d bytes, which LLDP cannot carry; shorten it", maxNameBytes)
	}
	return text.Truncate(text.Clean(name), maxNameBytes), nil
}

func (a *Agent) listen(cfg Config) error { return a.daemon.Listen(cfg.Common) }

func (a *Agent) setUpRenewal(cfg Config) error {
	a.renewer = renewal.New(cfg.Renewal, cfg.Common, renewal.Env{Address: a.Addr("gnmi"), Reload: a.daemon.Reload, Log: a.daemon.Log})
	a.daemon.Go(a.renewer.Run)
	return nil
}

// Addr returns where "gnmi", "snmp", "netconf" or "http" listens, or "".
func (a *Agent) Addr(protocol string) string { return a.daemon.Addr(protocol) }

// Run runs the agent until ctx ends or it fails.
func (a *Agent) Run(ctx context.Context) error { return a.daemon.Run(ctx) }

// Reload puts in force those settings that can change without a restart, and
// logs which others have changed.
func (a *Agent) Reload(cfg Config) error {
	restart.Warn(a.daemon.Log, a.started, cfg, "pool", "qp-cache", // These two name their own.
		"renewal", "compute.offer", "compute.general", "compute.graphics", "compute.dedicated", "compute.members")
	err := a.renewer.Reload(cfg.Renewal, cfg.Common)
	for _, reload := range a.reloads {
		err = errors.Join(err, reload(cfg))
	}
	return err
}
