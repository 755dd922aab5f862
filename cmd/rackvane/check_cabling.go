package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/text"
)

func checkCablingCommand() *cobra.Command {
	cmd := checkCommand("CABLING", &api.CheckCabling{}, reportCabling)
	cmd.Use = "cabling PLAN"
	cmd.Long = cmd.Short + `.

A plan is DOT, which 'export dot' writes, or CSV: that of 'export csv', NetBox's cables, or a
sheet with a device and a port for each end.

Exit status: 0 as planned; 1 a cable is unexpected, or cannot be verified; 2 one is
miswired or missing; 3 the plan or the server cannot be read.`
	return cmd
}

func reportCabling(checked *api.CheckCablingAnswer) checkReport {
	var details []string
	for _, f := range checked.Findings {
		var parts []string
		if f.Planned != nil {
			parts = append(parts, "planned "+f.Planned.String())
		}
		for _, cable := range f.Found {
			parts = append(parts, "found "+cable.String())
		}
		details = append(details, f.Verdict+": "+joinNotes(append(parts, f.Note)...))
	}

	var troubles []string
	for _, counter := range answer.CablingCounters() {
		if counter.Earns != api.StatusOK {
			troubles = append(troubles, counter.Label)
		}
	}

	return checkReport{
		status:   checked.Status,
		summary:  fmt.Sprintf("%d of %s as planned", checked.Counts["correct"], text.Counted(checked.Counts["planned"], "cable")),
		troubles: troubles,
		counters: answer.CablingCounters(),
		counts:   checked.Counts,
		details:  details,
	}
}
