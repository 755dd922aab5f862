// Package gnmiswitch simulates the gNMI servers of six network operating systems for
// tests. Each strays from the specification as its vendor's manuals or sources say.
// None has been compared with a live switch.
package gnmiswitch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
)

// A System is how one operating system serves gNMI.
type System struct {
	Name string

	Plaintext bool
	// CertificateLife is that of the self-signed certificate. Zero is a year.
	CertificateLife time.Duration
	// BasicLogin takes the password only in an authorization header.
	BasicLogin bool

	// Origins are those that mean OpenConfig. With another, the answer is Unimplemented.
	Origins []string
	// Offered encodings are advertised. Those that are not Working get silence, and others a refusal.
	Offered, Working []gpb.Encoding
	NoOnChange       bool
	// MinInterval is the least time between samples.
	MinInterval time.Duration

	// Barren paths give a sync and no data.
	Barren []string
	// Lacks and LacksOnChange are parts of the paths of leaves that are never sent,
	// and that are not sent on change.
	Lacks, LacksOnChange []string

	// AddressLeaf is where, under a neighbour, its management address is.
	AddressLeaf string
	// Key spells the nth port in a path, and PortID in an LLDP frame. Its name is ifName's.
	Key, PortName, PortID func(n int) string
}

var (
	anyOrigin    = []string{"", "openconfig"}
	anyEncoding  = []gpb.Encoding{gpb.Encoding_JSON, gpb.Encoding_JSON_IETF, gpb.Encoding_PROTO}
	onlyJSON     = []gpb.Encoding{gpb.Encoding_JSON, gpb.Encoding_JSON_IETF}
	protoAndJSON = []gpb.Encoding{gpb.Encoding_JSON, gpb.Encoding_PROTO}
)

func numbered(format string, offset int) func(int) string {
	return func(n int) string { return fmt.Sprintf(format, n+offset) }
}

const firstIfIndex = 500

// Systems returns the six. SONiC's least interval, which is 20 s, is given.
func Systems(sonicInterval time.Duration) []System {
	return []System{{
		Name: "EOS", Plaintext: true,
		Origins: anyOrigin, Offered: onlyJSON, Working: onlyJSON,
		Key: numbered("Ethernet%d", 0),
	}, {
		Name:    "SR-Linux",
		Origins: []string{"openconfig"}, Offered: anyEncoding, Working: anyEncoding,
		Key: numbered("ethernet-1/%d", 0),
	}, {
		Name:    "SONiC",
		Origins: []string{"openconfig"}, Offered: anyEncoding, Working: anyEncoding,
		NoOnChange: true, MinInterval: sonicInterval,
		Barren: []string{"/lldp", "/lldp/interfaces/interface"},
		Lacks: []string{
			"/lldp/state", "/qos", "/ifindex", "/oper-status", "/last-change", "/state/type", "/carrier-transitions",
			"/mac-address", "/negotiated-port-speed", "/in-crc-errors", "]/state/name",
		},
		Key: numbered("Ethernet%d", -1), PortID: numbered("etp%d", 0),
	}, {
		Name: "Cumulus", BasicLogin: true,
		Origins: anyOrigin, Offered: protoAndJSON, Working: protoAndJSON,
		AddressLeaf: "/state/management-addresses[address=%s]/type",
		Key:         numbered("swp%d", 0),
	}, {
		Name:    "Junos",
		Origins: anyOrigin, Offered: []gpb.Encoding{gpb.Encoding_JSON_IETF}, Working: []gpb.Encoding{gpb.Encoding_PROTO},
		LacksOnChange: []string{"/system-name", "/port-description", "/management-address", "/capabilities"},
		Key:           numbered("et-0/0/%d", 0), PortID: numbered("%d", firstIfIndex),
	}, {
		Name: "NX-OS", CertificateLife: 24 * time.Hour,
		Origins: []string{"openconfig"}, Offered: []gpb.Encoding{gpb.Encoding_JSON}, Working: []gpb.Encoding{gpb.Encoding_JSON},
		Key: numbered("eth1/%d", 0), PortName: numbered("Ethernet1/%d", 0),
	}}
}

// Standard returns a system that keeps to the specification.
func Standard() System {
	return System{Name: "standard", Origins: anyOrigin, Offered: anyEncoding, Working: anyEncoding, Key: numbered("p%d", 0)}
}

func (s System) withDefaults() System {
	if s.PortName == nil {
		s.PortName = s.Key
	}
	if s.PortID == nil {
		s.PortID = s.PortName
	}
	return s
}

func containsAny(path string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(path, part) })
}
