package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/text"
)

func checkHealthCommand() *cobra.Command {
	cmd := checkCommand("HEALTH", &api.CheckHealth{}, reportHealth)
	cmd.Long = cmd.Short + `.

Exit status: 0 none; 1 a NIC is over its threshold, a node is stale, a cluster's member is
out of reach, or etcd has lost data; 2 a node is in fault, a target has failed, or a pool
cannot be read or written; 3 the server cannot be read.`
	return cmd
}

func reportHealth(health *api.CheckHealthAnswer) checkReport {
	var details []string
	for _, f := range health.Findings {
		details = append(details, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", f.Kind, f.Subject, f.Reason), ": "))
	}

	return checkReport{
		status:   health.Status,
		summary:  text.Counted(health.Counts["nodes"], "node"),
		counters: answer.HealthCounters(),
		counts:   health.Counts,
		details:  details,
	}
}
