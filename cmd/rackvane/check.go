package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/cmd/internal/cabling"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func init() {
	register("", func() *cobra.Command { return asPlugin(group("check", "Check the fabric, as a Nagios plug-in does")) })
	register("check", checkCablingCommand, checkHealthCommand)
}

func asPlugin(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{nagiosPlugin: "true"}
	return cmd
}

// A grade is a Nagios plug-in's exit status.
type grade int

const (
	fine grade = iota
	warning
	critical
)

func (g grade) String() string { return [...]string{"OK", "WARNING", "CRITICAL"}[g] }

// A checkView is a check's outcome. Its table is in the form that Nagios reads.
type checkView[F any] struct {
	Status   string         `json:"status"`
	Counts   map[string]int `json:"counts"`
	Findings []F            `json:"findings"`

	service, summary string
	grade            grade
	performance      []string
	details          []string
}

func newCheck[F any](service, summary string) *checkView[F] {
	return &checkView[F]{Status: "ok", Counts: map[string]int{}, Findings: []F{}, service: service, summary: summary}
}

// count adds a figure, of which any but zero earns the given grade.
func (v *checkView[F]) count(label string, n int, earns grade) {
	v.Counts[label] = n
	v.performance = append(v.performance, fmt.Sprintf("%s=%d;%s;%s;0", label, n, noteIf(earns == warning, "0"), noteIf(earns == critical, "0")))
	if n > 0 && earns != fine {
		v.summary += fmt.Sprintf(", %d %s", n, label)
		v.grade = max(v.grade, earns)
		v.Status = strings.ToLower(v.grade.String())
	}
}

func (v *checkView[F]) find(finding F, detail string) {
	// To Nagios, a bar in any line starts performance data.
	v.Findings, v.details = append(v.Findings, finding), append(v.details, strings.ReplaceAll(detail, "|", "¦"))
}

func (v *checkView[F]) tabulate(p *page) {
	p.linef("%s %s - %s | %s", v.service, v.grade, v.summary, strings.Join(v.performance, " "))
	for _, detail := range v.details {
		p.linef("%s", detail)
	}
}

func (v *checkView[F]) finish(out *output) error {
	if err := out.print(v); err != nil || v.grade == fine {
		return err
	}
	return exitStatus(v.grade)
}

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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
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
	}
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

func checkHealthCommand() *cobra.Command {
	cmd := asPlugin(&cobra.Command{
		Use:   "health",
		Short: "Look for faults, stale targets and NICs over their threshold",
		Long: `Look for faults, stale targets and NICs over their threshold.

Exit status: 0 none; 1 a NIC is over its threshold, or a node is stale; 2 a node is in
fault, or a target has failed; 3 the server cannot be read.`,
		Args: cobra.NoArgs,
	})
	c, out := addClient(cmd), addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		snapshot, err := c.fetchTopology(cmd.Context(), tablesOf(&yang.TopologyTotals{}, &yang.TopologyNode{}, &yang.TopologyTarget{}, &yang.QpCacheNic{}))
		if err != nil {
			return err
		}
		return viewHealth(snapshot).finish(out)
	}
	return cmd
}

type ailment struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Reason  string `json:"reason,omitempty"`
}

func viewHealth(s *mib.Snapshot) *checkView[ailment] {
	var faults, failed, stale, pressed []ailment
	nodes := fabric.ReadCables(s).Nodes
	for _, n := range nodes {
		if n.GetStale() {
			stale = append(stale, ailment{"stale", n.Label(), ""})
		} else if n.State == yang.ComputeStateFault {
			faults = append(faults, ailment{"fault", n.Label(), n.GetReason()})
		}
	}
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State == yang.TargetStateFailed {
			failed = append(failed, ailment{"failed-target", strings.TrimSpace(target.GetName() + " " + target.GetAddress()), target.GetReason()})
		}
	}
	for nic := range mib.All[*yang.QpCacheNic](s) {
		if nic.GetAboveThreshold() && !nic.GetStale() {
			pressed = append(pressed, ailment{"over-threshold", nic.GetNodeName() + " " + nic.GetName(),
				fmt.Sprintf("%d exchanges a second (%s), threshold %d", nic.GetActivity(), nic.Source, nic.GetThreshold())})
		}
	}

	view := newCheck[ailment]("HEALTH", counted(len(nodes), "node"))
	view.count("nodes", len(nodes), fine)
	for _, kind := range []struct {
		label string
		found []ailment
		earns grade
	}{{"fault", faults, critical}, {"failed-target", failed, critical}, {"stale", stale, warning}, {"over-threshold", pressed, warning}} {
		view.count(kind.label, len(kind.found), kind.earns)
		for _, a := range kind.found {
			view.find(a, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", a.Kind, a.Subject, a.Reason), ": "))
		}
	}
	return view
}
