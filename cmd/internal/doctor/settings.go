package doctor

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/pki"
)

// SettingsRemedy is for a refused setting whose error names no remedy.
const SettingsRemedy = "correct that setting; the reference file rackvane.yaml describes each"

// checkSettings lists everything that the role refuses in cfg, and then in each
// addition to it. A section that needs others is given as an addition, or the search
// would take their absence for a fault.
func checkSettings[C any](e *exam, cfg C, try func(C) error, additions ...func(*C)) {
	var faults []error
	// So much needs certificates that faulty ones are replaced, not left out.
	if _, err := auth.NewKeyring(e.common.TLS, nil); err != nil {
		faults = append(faults, err)
		reflect.ValueOf(&cfg).Elem().FieldByName("TLS").Set(reflect.ValueOf(e.spareIdentity()))
	}
	faults = append(faults, allFaults(&cfg, try)...)
	for _, add := range additions {
		add(&cfg)
		faults = append(faults, allFaults(&cfg, try)...)
	}
	for _, err := range slices.CompactFunc(faults, func(a, b error) bool { return a.Error() == b.Error() }) {
		e.fail("settings", err, SettingsRemedy)
	}
	if len(faults) == 0 {
		e.pass("settings", "the %s accepts them", e.role)
	}
}

// Try builds a role where it disturbs nothing, and returns the first thing that it
// refuses. The agent takes node, and the others domain.
func Try(role string, node agent.Config, domain collector.Config) (refusal error) {
	_, err := examine(role, rackvane.Common{}, Options{}, func(e *exam) {
		switch role {
		case "agent":
			refusal = e.tryAgent(node)
		case "collector":
			refusal = e.tryCollector(collector.New, domain)
		default:
			refusal = e.tryCollector(collector.NewController, domain)
		}
	})
	return cmp.Or(err, refusal)
}

// spareIdentity returns throwaway certificates, or none if they cannot be written.
func (e *exam) spareIdentity() (files rackvane.TLS) {
	if authority, err := pki.Open(filepath.Join(e.scratch, "pki")); err == nil {
		files, _ = authority.Issue("doctor", nil, time.Hour)
	}
	return files
}

// tryAgent builds an agent that has no access to the machine, and discards it.
func (e *exam) tryAgent(cfg agent.Config) error {
	cfg.Simulation.Network, cfg.Simulation.Probe = noPorts{}, noDevices{}
	// checkLLDP speaks for lldpd.
	if isLLDPD(cfg.LLDP.Mode) {
		cfg.LLDP.Mode = ""
	}
	_, err := e.buildAgent(cfg)
	return err
}

// buildAgent returns the LLDP mode that an agent chooses. A role's constructor
// starts nothing, so only what it opens has to be led elsewhere.
func (e *exam) buildAgent(cfg agent.Config) (mode string, err error) {
	defer e.confine(&cfg.Common)()
	if cfg.QPCache.AdmissionSocket != "" {
		cfg.QPCache.AdmissionSocket = filepath.Join(cfg.StateDir, "qp.sock")
	}
	built, err := agent.New(cfg)
	if err != nil {
		return "", err
	}
	return built.LLDPMode(), built.Close()
}

type collectorBuilder func(collector.Config) (*collector.Collector, error)

func (e *exam) tryCollector(build collectorBuilder, cfg collector.Config) error {
	defer e.confine(&cfg.Common)()
	toSparePort(&cfg.Poller.Traps.Listen)
	built, err := build(cfg)
	if err != nil {
		return err
	}
	return built.Close()
}

// confine moves a role's state and listeners where they disturb nothing.
func (e *exam) confine(cfg *rackvane.Common) (cleanUp func()) {
	state := filepath.Join(e.scratch, "trial")
	cfg.StateDir, cfg.Log = state, quiet
	// Off loopback, HTTP needs what it needs with a login.
	if host, _, err := net.SplitHostPort(cfg.HTTP.Listen); err == nil && !isLoopback(host) {
		cfg.HTTP.Login, cfg.HTTP.Plaintext = true, false
	}
	for _, address := range []*string{&cfg.GNMI.Listen, &cfg.SNMP.Listen, &cfg.NETCONF.Listen, &cfg.HTTP.Listen} {
		toSparePort(address)
	}
	return func() { _ = os.RemoveAll(state) }
}

func toSparePort(address *string) {
	if *address != "" {
		*address = "127.0.0.1:0"
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
