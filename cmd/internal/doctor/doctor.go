// Package doctor finds what keeps a role or a client from working, and says how
// to mend it. It only looks: it writes nothing outside a scratch folder, binds
// none of the role's ports and sends no LLDP.
package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/southbound"
)

// A Verdict is the outcome of one check.
type Verdict string

// The verdicts. Only Broken fails an examination.
const (
	OK      Verdict = "ok"
	Skipped Verdict = "skipped"
	Warning Verdict = "warning"
	Broken  Verdict = "broken"
)

// A Finding is what one check saw.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Options are what an examination needs besides the settings.
type Options struct {
	// Timeout bounds the wait for each peer.
	Timeout time.Duration
	// SNMPD is where snmpd answers, and Community how to ask it. Without a
	// community, the role's own community or first SNMP user is tried.
	SNMPD, Community string
}

var quiet = slog.New(slog.DiscardHandler)

// An exam is one examination in progress.
type exam struct {
	Options
	role   string
	common rackvane.Common
	// scratch stands in for the state folder.
	scratch string
	// running is the process that holds the role's state folder, or 0.
	running  int
	findings []Finding
}

// examine runs checks with a scratch folder that lasts as long as they do.
func examine(role string, common rackvane.Common, options Options, checks func(*exam)) ([]Finding, error) {
	scratch, err := os.MkdirTemp("", "rackvane-doctor")
	if err != nil {
		return nil, fmt.Errorf("no scratch folder: %w; set TMPDIR to one that this user can write", err)
	}
	defer os.RemoveAll(scratch)
	e := &exam{Options: options, role: role, common: common, scratch: scratch}
	checks(e)
	return e.findings, nil
}

// Agent examines an agent's settings, and this machine for them.
func Agent(ctx context.Context, cfg agent.Config, options Options) ([]Finding, error) {
	return examine("agent", cfg.Common, options, func(e *exam) {
		e.checkSettings(cfg.Validate())
		e.checkRole(listeners(cfg.Common))
		e.checkRenewal(ctx, cfg.Renewal.Servers)
		mode := e.checkLLDP(cfg.LLDP)
		e.checkCompute(ctx, cfg.Compute)
		e.checkAgentPrivileges(cfg.Pool, mode)
		e.checkSNMPD(ctx)
		e.checkTargets(ctx, southbound.Config{TLV: cfg.Compute.TLV}, cfg.Compute.Members)
	})
}

// Collector examines a collector's settings, and its way to each target.
func Collector(ctx context.Context, cfg collector.Config, options Options) ([]Finding, error) {
	return examineCollector(ctx, "collector", cfg, cfg.Validate(), cfg.Targets, options)
}

// Controller examines a controller's settings, and its way to each domain.
func Controller(ctx context.Context, cfg collector.Config, options Options) ([]Finding, error) {
	var targets []rackvane.Target
	for _, domain := range cfg.Domains {
		for _, address := range append([]string{domain.Address}, domain.Addresses...) {
			domain.Address, domain.Target.Name = address, ""
			if address != "" {
				targets = append(targets, domain.Target)
			}
		}
	}
	return examineCollector(ctx, "controller", cfg, cfg.ValidateController(), targets, options)
}

func examineCollector(ctx context.Context, role string, cfg collector.Config, validation error, targets []rackvane.Target, options Options) ([]Finding, error) {
	return examine(role, cfg.Common, options, func(e *exam) {
		e.checkSettings(validation)
		e.checkRole(append(listeners(cfg.Common), listener{
			setting: "poller.traps.listen", network: "udp", address: cfg.Poller.Traps.Listen,
		}), cfg.Join.Key)
		e.checkSNMPD(ctx)
		if role == "collector" {
			e.checkEtcd(ctx, cfg)
			targets = slices.Concat(targets, e.readTargetsFile(cfg.TargetsFile))
		}
		poller := cfg.Poller
		poller.Traps = rackvane.Traps{}
		e.checkTargets(ctx, southbound.Config{SNMP: poller, TLV: cfg.Compute.TLV}, targets)
		if len(targets) == 0 && cfg.Join.Cert == "" {
			e.add("targets", Warning, "the settings list nothing to read",
				"list nodes under a collector's targets, and collectors under a controller's domains, unless 'rackvane target add' has added some")
		}
	})
}

// Client examines the identity of the client commands, and their way to the server.
func Client(ctx context.Context, identity rackvane.TLS, server rackvane.Target, options Options) ([]Finding, error) {
	return examine("client", rackvane.Common{TLS: identity}, options, func(e *exam) {
		e.checkCertificates(time.Now())
		e.checkServer(ctx, server)
	})
}

// checkRole makes the checks that all roles share, given the files of the role's further secrets.
func (e *exam) checkRole(wanted []listener, secrets ...string) {
	e.checkStateDir()
	e.checkPorts(wanted)
	e.checkCertificates(time.Now())
	e.checkFiles(secrets...)
	if len(e.common.Users) == 0 && e.common.GNMI.Listen+e.common.NETCONF.Listen != "" {
		e.add("users", Warning, "there are no users, so gNMI and NETCONF admit nobody", "list each client under users, by its certificate's common name")
	}
}

func (e *exam) stateDir() string { return filepath.Join(e.common.StateDir, e.role) }

func (e *exam) add(check string, verdict Verdict, detail, remedy string) {
	e.findings = append(e.findings, Finding{Check: check, Verdict: verdict, Detail: detail, Remedy: remedy})
}

func (e *exam) pass(check, format string, args ...any) {
	e.add(check, OK, fmt.Sprintf(format, args...), "")
}

// Failure makes a finding of an error in the form "what failed; what to do".
// The remedy is for an error that brings none.
func Failure(check string, err error, remedy string) Finding {
	detail, remedy := cutRemedy(err, "; ", remedy)
	return Finding{Check: check, Verdict: Broken, Detail: detail, Remedy: remedy}
}

func cutRemedy(err error, separator, otherwise string) (detail, remedy string) {
	detail = strings.ReplaceAll(err.Error(), "\n", "; ")
	if at := strings.LastIndex(detail, separator); at >= 0 {
		return detail[:at], detail[at+len(separator):]
	}
	return detail, otherwise
}

func (e *exam) fail(check string, err error, remedy string) {
	e.findings = append(e.findings, Failure(check, err, remedy))
}
