package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
)

func init() { register("", historyCommand) }

func historyCommand() *cobra.Command {
	cmd := viewCommand(&api.History{}, tabulateHistory)
	cmd.Example = "  rackvane history --since 2h --node 'gpu[01-04]'"
	return cmd
}

// tabulateHistory shows local times, as --since and --until take them.
func tabulateHistory(p *page, log *api.HistoryAnswer) {
	p.row("TIME", "KIND", "EVENT", "SUBJECT", "DETAIL")
	for _, c := range log.Changes {
		p.row(c.Time.Local().Format(time.DateTime), c.Kind, c.Event, c.Subject, c.Detail)
	}

	p.section(len(log.Flaps), "FLAPS", "KIND", "SUBJECT", "LAST")
	for _, flap := range log.Flaps {
		p.row(flap.Count, flap.Kind, flap.Subject, flap.Last.Local().Format(time.DateTime))
	}
}
