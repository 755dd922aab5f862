package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/cmd/internal/doctor"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/text"
)

func init() { register("", doctorCommand) }

var doctorRoles = []string{"agent", "collector", "controller", "client"}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [" + strings.Join(doctorRoles, "|") + "]",
		Short: "Find what keeps a role or a client from working, and say how to mend it",
		Long: `Check settings, privileges, ports, certificates, LLDP, snmpd's view and each target.

The role is told from the settings unless it is given. With no settings, this machine is checked for an agent.
Nothing is changed and no LLDP is sent, so it is safe beside a running rackvane. Root sees the most.
The exit status is 1 if anything is broken.`,
		Example:   "  sudo rackvane doctor --config /etc/rackvane/agent.yaml",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: doctorRoles,
	}

	s, out := settings.Add(cmd), addOutput(cmd)
	s.Flag("state-dir", "state-dir", "the role's state `folder`")
	s.Flag("server", "server", "for a client: the gNMI server, as `HOST:PORT`")

	var options doctor.Options
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 10*time.Second, "how long to wait for each peer")
	cmd.Flags().StringVar(&options.SNMPD, "snmpd", "127.0.0.1:161", "with snmp.agentx: where snmpd answers, as `HOST:PORT`")
	cmd.Flags().StringVar(&options.Community, "community", "", "a `community` that snmpd admits; by default snmp.community, or the first of snmp.users")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := diagnose(cmd.Context(), s, append(args, "")[0], options)
		if err != nil {
			return err
		}
		if err := out.print(report); err != nil || report.count(doctor.Broken) == 0 {
			return err
		}
		return exitStatus(1)
	}
	return cmd
}

func diagnose(ctx context.Context, s *settings.Source, role string, options doctor.Options) (d diagnosis, err error) {
	var (
		node    agent.Config
		domain  collector.Config
		client  settings.Client
		logging settings.Logging
	)
	if err := s.Load(&node, &domain, &client, &logging); err != nil {
		return diagnosis{role, []doctor.Finding{
			doctor.Failure("settings", err, "name a settings file that this user can read, or correct it"),
			{Check: "the rest", Verdict: doctor.Skipped, Detail: "the other checks need settings that can be read"},
		}}, nil
	}

	d.Role = cmp.Or(role, roleOf(s.File, node, domain, client))
	node.StateDir = cmp.Or(node.StateDir, defaultStateDir(s.File))
	domain.StateDir = node.StateDir

	switch d.Role {
	case "agent":
		d.Findings, err = doctor.Agent(ctx, node, options)
	case "collector":
		d.Findings, err = doctor.Collector(ctx, domain, options)
	case "controller":
		d.Findings, err = doctor.Controller(ctx, domain, options)
	default:
		d.Findings, err = doctor.Client(ctx, client.TLS, rackvane.Target{
			Address: client.Server, ServerName: client.ServerName,
			Username: client.Username, Password: client.Password, PasswordFile: client.PasswordFile,
		}, options)
	}

	if _, wrong := logging.Logger(io.Discard); wrong != nil {
		d.Findings = slices.DeleteFunc(d.Findings, func(f doctor.Finding) bool { return f.Check == "settings" && f.Verdict == doctor.OK })
		d.Findings = slices.Insert(d.Findings, 0, doctor.Failure("settings", wrong, doctor.SettingsRemedy))
	}

	if _, absent := os.Stat(packagedSettings); s.File == "" && d.Role != "client" && absent == nil {
		d.Findings = append(d.Findings, doctor.Finding{
			Check: "settings", Verdict: doctor.Skipped, Detail: "no file was named, so these are the defaults",
			Remedy: "give --config " + filepath.Join(packagedSettings, d.Role+".yaml"),
		})
	}
	return d, err
}

// packagedSettings is where the packages keep each role's file.
const packagedSettings = "/etc/rackvane"

// roleOf goes by the settings that only one role has, and then by the file's name.
func roleOf(file string, node agent.Config, domain collector.Config, client settings.Client) string {
	switch {
	case len(domain.Domains) > 0:
		return "controller"
	case len(domain.Targets) > 0 || len(domain.Discovery.Allow) > 0 || len(domain.Etcd.Endpoints) > 0:
		return "collector"
	case node.Name != "" || !reflect.ValueOf(node.LLDP).IsZero():
		return "agent"
	}

	for _, role := range doctorRoles {
		if strings.Contains(strings.ToLower(filepath.Base(file)), role) {
			return role
		}
	}

	switch {
	case domain.Domain != "":
		return "collector"
	case client.Server != "" || client.Username != "":
		return "client"
	}
	return "agent"
}

type diagnosis struct {
	Role     string           `json:"role,omitempty"`
	Findings []doctor.Finding `json:"findings"`
}

func (d diagnosis) count(verdict doctor.Verdict) (n int) {
	for _, f := range d.Findings {
		if f.Verdict == verdict {
			n++
		}
	}
	return n
}

func (d diagnosis) tabulate(p *page) {
	p.row("VERDICT", "CHECK", "FINDING")
	for _, f := range d.Findings {
		p.row(f.Verdict, f.Check, f.Detail)
		if f.Remedy != "" {
			p.row(" ", " ", "to mend: "+f.Remedy)
		}
	}
	p.linef("")
	p.linef("%s: %d broken, %s", cmp.Or(d.Role, "settings"), d.count(doctor.Broken), text.Counted(d.count(doctor.Warning), "warning"))
}
