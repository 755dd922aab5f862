package answer

import (
	"bytes"
	"errors"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
)

// MaxBodyBytes is the most that a question takes as a file.
const MaxBodyBytes = cabling.MaxPlanBytes

// CablingCounters returns the figures of CheckCabling, in order.
func CablingCounters() []Counter {
	return []Counter{
		{Label: "planned", Earns: api.StatusOK},
		{Label: "correct", Earns: api.StatusOK},
		{Label: cabling.Miswired.String(), Earns: api.StatusCritical},
		{Label: cabling.Missing.String(), Earns: api.StatusCritical},
		{Label: cabling.Unexpected.String(), Earns: api.StatusWarning},
		{Label: cabling.Unverified.String(), Earns: api.StatusWarning},
	}
}

func checkCabling(src source, q api.CheckCabling) (*api.CheckCablingAnswer, error) {
	plan, err := cabling.Read(bytes.NewReader(q.Plan))
	switch {
	case errors.Is(err, cabling.ErrTooLarge):
		return nil, Errorf(api.ErrLimit, "`plan`: %v, and check each part with `planned-nodes`", err)
	case err != nil:
		return nil, Errorf(api.ErrInvalid, "`plan`: %v", err)
	}

	s, err := src.readTopology(fabric.Tables())
	if err != nil {
		return nil, err
	}
	report, err := cabling.Check(fabric.Read(s), plan, q.PlannedNodes)
	if err != nil {
		return nil, Errorf(nameError(err).Code, "`plan`: %v", err)
	}

	counts := map[string]int{"planned": report.Planned, "correct": report.Correct}
	for verdict, n := range report.Counts {
		counts[cabling.Verdict(verdict).String()] = n
	}
	return &api.CheckCablingAnswer{
		Status:   statusOf(CablingCounters(), counts),
		Counts:   counts,
		Findings: each(report.Findings, cableFindingOf),
	}, nil
}

func cableFindingOf(f cabling.Finding) api.CableFinding {
	finding := api.CableFinding{Verdict: f.Verdict.String(), Found: each(f.Found, cableOf), Note: f.Note}
	if f.Planned != nil {
		finding.Planned = new(cableOf(*f.Planned))
	}
	return finding
}

func cableOf(c cabling.Cable) api.Cable { return api.Cable{A: api.End(c.A), B: api.End(c.B)} }
