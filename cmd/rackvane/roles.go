package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/faults"
)

var roleCommands = []func() *cobra.Command{agentCommand, collectorCommand, controllerCommand}

func agentCommand() *cobra.Command {
	cmd, s := roleCommand("agent", "Measure this node, speak LLDP, and serve both",
		agent.New, func(cfg *agent.Config) *rackvane.Common { return &cfg.Common })
	s.Flag("name", "name", "the node's `name`")
	return cmd
}

func collectorCommand() *cobra.Command {
	cmd, s := roleCommand("collector", "Build one domain's topology from its nodes", collector.New, collectorNorthbound)
	s.Flag("domain", "domain", "the domain's `name`")
	return cmd
}

func controllerCommand() *cobra.Command {
	cmd, _ := roleCommand("controller", "Join the topologies of several domains", collector.NewController, collectorNorthbound)
	return cmd
}

func collectorNorthbound(cfg *collector.Config) *rackvane.Common { return &cfg.Common }

// A role runs on settings of type C.
type role[C any] interface {
	Run(context.Context) error
	Reload(C) error
}

func roleCommand[C any, R role[C]](name, short string, start func(C) (R, error), common func(*C) *rackvane.Common) (*cobra.Command, *settings.Source) {
	cmd := &cobra.Command{
		Use:   name + " --config FILE",
		Short: short,
		Long:  short + ".\n\nRuns until SIGTERM. SIGHUP reads the settings again.",
		Args:  cobra.NoArgs,

		Annotations: map[string]string{reloadsOnHangUp: "yes"},
	}
	s := settings.Add(cmd)
	s.Flag("state-dir", "state-dir", "the `folder` for what must outlive the process")
	s.Flag("log-level", "log.level", "debug, info, warn or error")

	decode := func(content []byte) (cfg C, err error) {
		var logging settings.Logging
		if err := s.Decode(content, &cfg, &logging); err != nil {
			return cfg, err
		}
		shared := common(&cfg)
		shared.StateDir = cmp.Or(shared.StateDir, defaultStateDir(s.File))
		shared.Log, err = logging.Logger(cmd.ErrOrStderr())
		return cfg, err
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)

		collectEarlier()
		content, err := s.Read()
		if err != nil {
			return err
		}
		cfg, err := decode(content)
		if err != nil {
			return err
		}

		running, err := start(cfg)
		if err != nil {
			return firstFault(err)
		}

		reloads := &reloader{settings: s, inForce: content, log: common(&cfg).Log, apply: func(content []byte) error {
			cfg, err := decode(content)
			if err != nil {
				return err
			}
			return running.Reload(cfg)
		}}

		ended := make(chan error, 1)
		go func() { ended <- running.Run(cmd.Context()) }()
		for {
			select {
			case err := <-ended:
				return err
			case <-hangUps:
				reloads.reload(cmd.Context())
			}
		}
	}
	return cmd, s
}

// firstFault keeps the refusal of a start to one line, however long the settings are.
func firstFault(err error) error {
	if found := faults.Of(err); len(found) > 1 {
		return fmt.Errorf("%w ('rackvane doctor' lists all %d faults)", found[0], len(found))
	}
	return err
}

// defaultStateDir lies beside the settings file, so that each file has its own.
func defaultStateDir(file string) string {
	return strings.TrimSuffix(cmp.Or(file, "rackvane"), filepath.Ext(file)) + ".state"
}
