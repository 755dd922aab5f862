// Package session is the contract between the supervisor and each protocol.
package session

import (
	"context"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Target is a device, or a domain's collector, and the way to log in to it.
type Target struct {
	// Address is HOST:PORT.
	Address string `mapstructure:"address"`
	// Protocol is "gnmi", the default, "snmp" or "netconf".
	Protocol string `mapstructure:"protocol"`

	// Username is for gNMI, NETCONF and SNMPv3. gNMI can do without it, on the
	// client certificate alone.
	Username     string `mapstructure:"username"`
	Password     string `mapstructure:"password"`
	PasswordFile string `mapstructure:"password-file" setting:"path"`

	// ServerName is the name in a gNMI target's certificate, if not its host.
	ServerName string `mapstructure:"server-name"`

	// Community selects SNMPv2c; the others, with Username, SNMPv3.
	Community    string `mapstructure:"community"`
	Auth         string `mapstructure:"auth"`
	AuthPassword string `mapstructure:"auth-password"`
	Priv         string `mapstructure:"priv"`
	PrivPassword string `mapstructure:"priv-password"`

	// HostKey is the fingerprint of a NETCONF target's key, or "accept-new".
	HostKey string `mapstructure:"host-key"`
	// KeyFile is the SSH private key with which to log in to a NETCONF target.
	KeyFile string `mapstructure:"key-file" setting:"path"`
}

// A Query selects what to read. The zero value is all of a target's own tree.
type Query struct {
	// Node selects, on a collector and over gNMI, the tree of the node of that name.
	Node string
	// Tables narrows the query to these, where the protocol can.
	Tables []*yang.Table
}

// A Driver makes the sessions of one protocol.
type Driver interface {
	// Open checks a target's settings and does no I/O. PasswordFile has been
	// read into Password.
	Open(Target) (Session, error)
}

// A Session talks to one target. Its methods may be called at the same time.
type Session interface {
	// Follow reads the target until ctx ends or contact is lost, and returns
	// why. It gives publish only complete snapshots, each with the Contact
	// zero, and none after it returns. It may be called again.
	Follow(ctx context.Context, query Query, publish func(*mib.Snapshot)) error
	// Edit writes to the target. A refusal matches one of mib's reasons.
	Edit(ctx context.Context, edit mib.Edit) error
	// Close frees the session's connections.
	Close() error
}
