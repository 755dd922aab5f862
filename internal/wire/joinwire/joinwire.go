// Package joinwire is how a node joins a collector, and renews its certificate.
//
// It shares gNMI's port, under an ALPN name of its own. A connection carries three
// JSON objects: the collector's authorities, the node's request, and the reply. So a
// node checks the collector before it says anything, and a stranger can make the
// collector read only a few kilobytes.
package joinwire

import (
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/netip"

	"github.com/rackvane/rackvane/mib"
)

// Protocol is the name in ALPN.
const Protocol = "rackvane-join/1"

const (
	maxRequestBytes = 8 << 10
	maxReplyBytes   = 1 << 20
)

type greeting struct {
	Authorities [][]byte `json:"authorities"`
}

type request struct {
	// Proof is a certificate request whose common name is the connection's binding.
	// It shows who holds the key, and is of no use on another connection.
	Proof   []byte         `json:"proof"`
	Address netip.AddrPort `json:"address"`
	Name    string         `json:"name,omitempty"`
	Secret  string         `json:"secret,omitempty"`
}

// An Admission is a registrar's yes.
type Admission struct {
	// Chain has the DER of the node's certificate and its intermediates.
	Chain [][]byte `json:"chain,omitempty"`
	// New is true if the collector did not have the node, or had it at another address.
	New bool `json:"new,omitempty"`
}

type reply struct {
	Admission
	Error string `json:"error,omitempty"`
	// Reason is a key of reasons, or empty if the outcome is unknown.
	Reason string `json:"reason,omitempty"`
}

var reasons = map[string]error{
	"invalid":     mib.ErrInvalid,
	"denied":      mib.ErrDenied,
	"conflict":    mib.ErrConflict,
	"exhausted":   mib.ErrExhausted,
	"unavailable": mib.ErrUnavailable,
}

// binding returns a value that the two ends of one connection share, and nobody else (RFC 9266).
func binding(state tls.ConnectionState) (string, error) {
	shared, err := state.ExportKeyingMaterial("EXPORTER-Channel-Binding", nil, 32)
	return hex.EncodeToString(shared), err
}

func send(w io.Writer, message any) error { return json.NewEncoder(w).Encode(message) }
