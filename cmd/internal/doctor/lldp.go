package doctor

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/agent/offline"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// checkLLDP returns who would speak: "native", "lldpd", "off", or "" if nobody can.
func (e *exam) checkLLDP(given rackvane.LLDP) (mode string) {
	choice := rackvane.LLDP{Mode: given.Mode, Interfaces: given.Interfaces, Socket: given.Socket}
	if (agent.Config{Common: rackvane.Common{StateDir: e.scratch}, LLDP: choice}).Validate() != nil {
		e.add("lldp", Skipped, "its settings are refused", "")
		return ""
	}

	mode, err := offline.LLDPMode(choice)
	switch {
	case err != nil && strings.Contains(err.Error(), capNetRaw.name):
		mode = "native" // The running agent may have what this process lacks.
	case err != nil:
		detail, remedy := cutRemedy(err, ": ", "")
		e.add("lldp", Broken, detail, remedy)
	case mode == "off":
		e.add("lldp", Warning, "lldp.mode is off, so the node neither hears its neighbours nor is heard", "set it to auto, unless that is meant")
		return mode
	}

	ports := chosenPorts(given)
	if len(ports) == 0 {
		e.add("lldp", Broken, "no Ethernet port is left to speak on", "see that lldp.interfaces matches a port in 'ip link'")
	}
	if mode != "" {
		e.checkSpeakers(mode, ports)
	}
	e.checkFirmware(ports, readNIC)
	return mode
}

func chosenPorts(cfg rackvane.LLDP) []net.Interface {
	all, _ := net.Interfaces()
	return slices.DeleteFunc(all, func(i net.Interface) bool { return len(i.HardwareAddr) != 6 || !offline.SpeaksOn(cfg, i.Name) })
}

// A tap is a packet socket that can take in LLDP.
type tap struct {
	holder process
	// port is an ifIndex, or 0 for all.
	port int
	// lldpOnly is false for a socket that takes every protocol, as tcpdump's does.
	lldpOnly bool
}

// checkSpeakers looks for programs that would give a port a second identity.
func (e *exam) checkSpeakers(mode string, ports []net.Interface) {
	before, seen, lldpdRuns := len(e.findings), map[process]bool{}, false
	for _, t := range taps() {
		lldpdRuns = lldpdRuns || t.holder.name == "lldpd"
		onOurPort := t.port == 0 || slices.ContainsFunc(ports, func(p net.Interface) bool { return p.Index == t.port })
		if onOurPort && !seen[t.holder] && (e.running == 0 || t.holder.pid != e.running) {
			seen[t.holder] = true
			e.judgeSpeaker(t, mode)
		}
	}

	switch {
	case mode == "lldpd" && !lldpdRuns && os.Geteuid() == 0:
		e.add("lldp", Broken, "LLDP goes through lldpd, which speaks on no port", "start lldpd, or set lldp.mode to auto")
	case len(e.findings) > before:
	case mode == "lldpd":
		e.pass("lldp", "LLDP goes through lldpd, and no other speaker is seen")
	default:
		e.pass("lldp", "the agent speaks LLDP itself, and no other speaker is seen")
	}
}

func (e *exam) judgeSpeaker(t tap, mode string) {
	const stop = "stop it, or leave its ports out of lldp.interfaces"
	speaks := fmt.Sprintf("%v speaks LLDP on the agent's ports", t.holder)
	switch name := t.holder.name; {
	case name == "lldpd" && mode == "lldpd", name == "NetworkManager": // The latter only listens.
	case name == "lldpd":
		e.add("lldp", Broken, speaks+", and the agent does not find it", "set lldp.socket to its control socket, or "+stop)
	case name == "lldpad", name == "ladvd", name == "rackvane":
		e.add("lldp", Broken, speaks, stop)
	case name == "systemd-network":
		for _, file := range filesThatEmitLLDP("/etc/systemd/network", "/run/systemd/network") {
			e.add("lldp", Warning, file+" makes systemd-networkd send LLDP", "set EmitLLDP=no there, or in netplan emit-lldp: false")
		}
	case t.holder.pid == 0 && t.lldpOnly && (e.running != 0 || mode == "lldpd"):
		e.add("lldp", Skipped, "this user cannot tell the node's own LLDP sockets from another speaker's", "run doctor as root")
	case t.lldpOnly:
		e.add("lldp", Warning, fmt.Sprintf("%v listens for LLDP, and may send it too", t.holder), "if it does, "+stop)
	}
}

var emitLLDP = pattern.New(`(?im)^\s*EmitLLDP\s*=\s*(1|y|t|on|nearest|non-tpmr|customer)`)

func filesThatEmitLLDP(dirs ...string) (emitting []string) {
	for _, dir := range dirs {
		files, _ := filepath.Glob(filepath.Join(dir, "*.network"))
		dropIns, _ := filepath.Glob(filepath.Join(dir, "*.network.d", "*.conf"))
		for _, file := range append(files, dropIns...) {
			if content, _ := os.ReadFile(file); emitLLDP.Regexp().Match(content) {
				emitting = append(emitting, file)
			}
		}
	}
	return emitting
}

// A nic is a port as ethtool shows it.
type nic struct {
	driver, bus string
	flags       map[string]bool
}

// firmwareSwitches are the private flags that stop the LLDP agent in a NIC's
// firmware, which otherwise takes the frames before the kernel sees them.
var firmwareSwitches = map[string]struct {
	flag    string
	stopped bool
	// lacking is the remedy where the driver does not offer the flag.
	lacking string
}{
	"i40e": {
		flag:    "disable-fw-lldp",
		stopped: true,
		lacking: "update the driver, or write 'lldp stop' to /sys/kernel/debug/i40e/BUS/command",
	},
	"ice": {
		flag:    "fw-lldp-agent",
		stopped: false,
		lacking: "see whether dmesg says Safe Mode for BUS, and if so install the DDP package ice.pkg",
	},
}

func (e *exam) checkFirmware(ports []net.Interface, read func(port string) (nic, error)) {
	const untried = " (this check is untried on such hardware)"
	before := len(e.findings)

	for _, port := range ports {
		card, err := read(port.Name)
		known, suspect := firmwareSwitches[card.driver]
		set, offered := card.flags[known.flag]
		switch name := fmt.Sprintf("%s (%s)", port.Name, card.driver); {
		case !suspect:
		case err != nil:
			e.add("firmware", Skipped, fmt.Sprintf("%s: cannot read its private flags: %v", name, err), "see ethtool --show-priv-flags "+port.Name)
		case !offered:
			e.add("firmware", Warning, name+" has no flag "+known.flag+", so its firmware may swallow LLDP"+untried, strings.ReplaceAll(known.lacking, "BUS", card.bus))
		case set != known.stopped:
			e.add("firmware", Broken, name+": its firmware swallows LLDP"+untried,
				fmt.Sprintf("ethtool --set-priv-flags %s %s %s", port.Name, known.flag, map[bool]string{true: "on", false: "off"}[known.stopped]))
		default:
			e.pass("firmware", "%s: the LLDP agent in its firmware is off%s", name, untried)
		}
	}

	if len(e.findings) == before {
		e.pass("firmware", "no port has the driver i40e or ice; other makes are not examined")
	}
}
