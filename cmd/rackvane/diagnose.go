package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

func init() { register("", diagnoseCommand) }

func diagnoseCommand() *cobra.Command {
	cmd := newViewer(&api.Diagnose{}, tabulateDiagnosis).Cmd
	cmd.Use = "diagnose {HOSTS... | --job ID}"
	cmd.Example = "  rackvane diagnose 'gpu[01-16]' --since 6h\n  rackvane diagnose --job 4711"
	return cmd
}

func tabulateDiagnosis(p *page, diagnosis *api.DiagnoseAnswer) {
	if len(diagnosis.Suspects) == 0 {
		p.linef("No suspect in what was checked.")
	} else {
		p.row("RANK", "SUSPECT", "SIGN", "EVIDENCE")
	}

	for i, suspect := range diagnosis.Suspects {
		for _, f := range suspect.Findings {
			p.row(i+1, suspect.Node, f.Severity, findingLine(f)+noteIf(f.Muted, " (muted)"))
		}
		for _, difference := range suspect.Differences {
			p.row(i+1, suspect.Node, "differs", difference)
		}
		for _, flap := range suspect.Flaps {
			last := flap.Last.Local().Format(time.DateTime)
			p.row(i+1, suspect.Node, "history", fmt.Sprintf("%s went down %s, last at %s", flap.Subject, text.Counted(flap.Count, "time"), last))
		}
	}

	p.linef("")
	p.linef("Spread: %s.", diagnosis.Spread.Summary)
	if diagnosis.Network != "" {
		p.linef("Network: %s.", diagnosis.Network)
	}
	p.linef("Checked: %s.", strings.Join(diagnosis.Checked, "; "))
	for _, sentence := range diagnosis.Unknown {
		p.linef("%s.", sentence)
	}
}
