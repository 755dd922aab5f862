package collector

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/findings"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/southbound"
)

func (c *Collector) setUpFindings(cfg Config) error {
	server := health.Server{Controller: c.controllerID, Poll: cmp.Or(cfg.PollInterval, southbound.DefaultPollInterval)}
	if !c.controller {
		server.Domain = cfg.Domain
	}

	judge := findings.NewJudge(server, c.daemon.Store, &c.targets)
	inspector := findings.NewInspector(server, c.daemon.Store, &c.targets, c.shaper.CatchUp, judge.Inspected)
	c.daemon.Go(judge.Run)
	c.daemon.Go(inspector.Run)

	load := func(cfg Config) error {
		plan, err := readPlan(cfg.Cabling)
		if err == nil {
			inspector.SetPlan(plan)
		}
		return err
	}
	c.reloads = append(c.reloads, load)
	return load(cfg)
}

// readPlan returns nil if the settings name none.
func readPlan(settings rackvane.Cabling) (*health.Plan, error) {
	if settings.Plan == "" {
		return nil, nil
	}

	file, err := os.Open(settings.Plan)
	if err != nil {
		return nil, fmt.Errorf("cabling.plan: %w; correct the path, or write a plan with 'rackvane export dot'", err)
	}
	defer file.Close()

	cables, err := cabling.Read(file)
	if err != nil {
		return nil, fmt.Errorf("cabling.plan %s: %w", settings.Plan, err)
	}
	return &health.Plan{Cables: cables, PlannedNodes: settings.PlannedNodes}, nil
}
