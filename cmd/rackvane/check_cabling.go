package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/southbound"
)

func checkCablingCommand() *cobra.Command {
	cmd := asPlugin(&cobra.Command{
		Use:   "cabling PLAN.dot",
		Short: "Hold the cables against a plan in Cumulus PTM's format",
		Long: `Hold the cables against a plan in Cumulus PTM's format; 'export dot' writes one.

Exit status: 0 as planned; 1 a cable is unexpected, or cannot be verified; 2 one is
miswired or missing; 3 the plan or the server cannot be read.`,
		Args: cobra.ExactArgs(1),
	})
	c, out := addClient(cmd), addOutput(cmd)
	plannedNodes := cmd.Flags().Bool("planned-nodes", false, "count a cable as unexpected only between nodes that the plan names")
	cmd.RunE = orUnknown("CABLING", out, func(cmd *cobra.Command, args []string) error {
		plan, err := readPlan(args[0])
		if err != nil {
			return err
		}
		snapshot, err := c.fetchTopology(cmd.Context(), southbound.Query{Tables: fabric.Tables()})
		if err != nil {
			return err
		}
		report, err := cabling.Check(fabric.Read(snapshot), plan, *plannedNodes)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return viewCabling(report).finish(out)
	})
	return cmd
}

func readPlan(path string) ([]cabling.Cable, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	defer file.Close()
	plan, err := cabling.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}

func viewCabling(report cabling.Report) *checkView[cabling.Finding] {
	view := newCheck[cabling.Finding]("CABLING", fmt.Sprintf("%d of %s as planned", report.Correct, counted(report.Planned, "cable")))
	view.count("planned", report.Planned, fine)
	view.count("correct", report.Correct, fine)
	for verdict, earns := range []grade{cabling.Miswired: critical, cabling.Missing: critical, cabling.Unexpected: warning, cabling.Unverified: warning} {
		view.count(cabling.Verdict(verdict).String(), report.Counts[verdict], earns)
	}
	for _, finding := range report.Findings {
		var parts []string
		if finding.Planned != nil {
			parts = append(parts, "planned "+finding.Planned.String())
		}
		for _, cable := range finding.Found {
			parts = append(parts, "found "+cable.String())
		}
		view.find(finding, fmt.Sprintf("%s: %s", finding.Verdict, joinNotes(append(parts, finding.Note)...)))
	}
	return view
}
