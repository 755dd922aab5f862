// Package rackvane holds the settings of the three roles as plain data. Each type
// is a section of the settings file, and its zero value stands for the defaults.
//
// To run a role inside a program, put them in an agent.Config or a
// collector.Config. To ask a role questions, use the package client.
package rackvane

import (
	"log/slog"
	"time"
)

// Common holds the settings that every role has. A listener with no address is off.
type Common struct {
	// StateDir is the folder for what must outlive the process.
	StateDir string `mapstructure:"state-dir" setting:"path"`

	TLS     TLS     `mapstructure:"tls"`
	Users   []User  `mapstructure:"users"`
	GNMI    GNMI    `mapstructure:"gnmi"`
	SNMP    SNMP    `mapstructure:"snmp"`
	NETCONF NETCONF `mapstructure:"netconf"`
	HTTP    HTTP    `mapstructure:"http"`

	// Log defaults to slog.Default().
	Log *slog.Logger `mapstructure:"-"`
}

// TLS names the PEM files of a process's identity, as server and as client.
type TLS struct {
	Cert string `mapstructure:"cert" setting:"path"`
	Key  string `mapstructure:"key" setting:"path"`
	// CA verifies servers and clients. Without it, servers are verified by the
	// system's authorities and no client certificate is accepted.
	CA string `mapstructure:"ca" setting:"path"`
	// TargetCA verifies gNMI targets too, and nothing else: no client, no member of
	// a cluster, and no etcd.
	TargetCA string `mapstructure:"target-ca" setting:"path"`
}

// A User may log in with a client certificate whose common name is Name, with
// the password, or over SSH with one of the keys.
type User struct {
	Name string `mapstructure:"name"`
	// Role is "reader", the default; "scheduler", who may also write what a scheduler
	// holds; or "admin", who may write anything.
	Role           string   `mapstructure:"role"`
	Password       string   `mapstructure:"password"`
	PasswordFile   string   `mapstructure:"password-file" setting:"path"`
	AuthorizedKeys []string `mapstructure:"authorized-keys"`
}

// GNMI holds the settings of the gNMI server.
type GNMI struct {
	// Listen is HOST:PORT. The server always speaks TLS.
	Listen string `mapstructure:"listen"`
}

// SNMP holds the settings of SNMP. Listen, AgentX and Notify each work
// without the others.
type SNMP struct {
	// Listen is the UDP address on which Community (v2c) and Users (v3) may read.
	Listen    string     `mapstructure:"listen"`
	Community string     `mapstructure:"community"`
	Users     []SNMPUser `mapstructure:"users"`
	// AgentX is the address of a master agent: tcp:HOST:PORT or a socket's path.
	AgentX string `mapstructure:"agentx"`
	// Notify lists where notifications go, besides to the master agent.
	Notify []SNMPTarget `mapstructure:"notify"`

	Enterprise uint32 `mapstructure:"enterprise"`
	Contact    string `mapstructure:"contact"`
	Location   string `mapstructure:"location"`
}

// An SNMPUser is an SNMPv3 user. It always authenticates, and encrypts if it has a
// PrivPassword.
type SNMPUser struct {
	Name         string `mapstructure:"name"`
	Auth         string `mapstructure:"auth"` // default sha256
	AuthPassword string `mapstructure:"auth-password"`
	Priv         string `mapstructure:"priv"` // default aes
	PrivPassword string `mapstructure:"priv-password"`
}

// An SNMPTarget is where notifications go: in v2c with a Community, or in v3 as a User.
type SNMPTarget struct {
	// Address is HOST:PORT, or HOST for port 162.
	Address   string    `mapstructure:"address"`
	Community string    `mapstructure:"community"`
	User      *SNMPUser `mapstructure:"user"`
	// Inform asks for an acknowledgement, and repeats a notification that has none.
	Inform bool `mapstructure:"inform"`
}

// NETCONF holds the settings of the NETCONF server.
type NETCONF struct {
	Listen string `mapstructure:"listen"`
	// HostKeyFile is an SSH private key. By default one is made, and kept in the state folder.
	HostKeyFile string `mapstructure:"host-key-file" setting:"path"`
	// SchemaDir is a folder in or below which get-schema finds the IETF's modules.
	SchemaDir string `mapstructure:"schema-dir" setting:"path"`
	// IdleTimeout ends a session that neither asks nor subscribes. The default is 10m.
	IdleTimeout time.Duration `mapstructure:"idle-timeout"`
}

// HTTP holds the settings of the HTTP server.
type HTTP struct {
	// Listen is HOST:PORT. On loopback the server speaks plain HTTP and asks for
	// no login; anywhere else it has the TLS and the users of gNMI.
	Listen string `mapstructure:"listen"`
	// Login turns TLS and the login on for loopback too.
	Login bool `mapstructure:"login"`
	// Plaintext leaves TLS out of that login, so that a browser needs no authority.
	// It has no effect off loopback.
	Plaintext bool `mapstructure:"plaintext"`
	// MaxSeries is the most series that one table may bring to /metrics. The
	// default is 200,000.
	MaxSeries int `mapstructure:"max-series"`
}

// A Target is a device, or a domain's collector, and the way to log in to it.
type Target struct {
	// Address is HOST:PORT.
	Address string `mapstructure:"address"`
	// Protocol is "gnmi", the default, "snmp", "netconf" or "infiniband".
	Protocol string `mapstructure:"protocol"`

	// Username is for gNMI, NETCONF and SNMPv3. gNMI can do without it, on the
	// client certificate alone.
	Username     string `mapstructure:"username"`
	Password     string `mapstructure:"password"`
	PasswordFile string `mapstructure:"password-file" setting:"path"`

	// ServerName is the name in a gNMI target's certificate, if not its host.
	ServerName string `mapstructure:"server-name"`
	// Plaintext speaks gNMI without TLS, and so sends the password in the clear.
	Plaintext bool `mapstructure:"plaintext"`

	// Community selects SNMPv2c; the others, with Username, SNMPv3.
	Community    string `mapstructure:"community"`
	Auth         string `mapstructure:"auth"`
	AuthPassword string `mapstructure:"auth-password"`
	Priv         string `mapstructure:"priv"`
	PrivPassword string `mapstructure:"priv-password"`

	// HostKey is the fingerprint of the target's key, or "accept-new". NETCONF needs
	// it. For gNMI it takes the place of an authority.
	HostKey string `mapstructure:"host-key"`
	// KeyFile is the SSH private key with which to log in to a NETCONF target.
	KeyFile string `mapstructure:"key-file" setting:"path"`

	// Name is that of an InfiniBand subnet, which has no address.
	Name string `mapstructure:"name"`
	// Command sweeps the subnet. It is split at spaces, and no shell reads it. The default is "ibnetdiscover".
	Command string `mapstructure:"command"`
	// File has the output of that command, and is read in its place.
	File string `mapstructure:"file" setting:"path"`
	// ErrorsCommand reads the error counters, or is "none". The default is ibqueryerrors,
	// run as Command runs ibnetdiscover.
	ErrorsCommand string `mapstructure:"errors-command"`
}

// TLV chooses the LLDP TLV that carries the compute field. All agents and
// collectors of a network must agree on it.
type TLV struct {
	// OUI is three octets in hexadecimal, such as "00-00-5E".
	OUI string `mapstructure:"oui"`
	// Subtype is from 0 to 255.
	Subtype *int `mapstructure:"subtype"`
}

// A QPPolicy says when a NIC's queue-pair cache swaps. What a collector's leaves
// out is up to each agent's.
type QPPolicy struct {
	// Threshold is the activity, in exchanges a second, above which a NIC swaps.
	// The default is 10000.
	Threshold *uint32 `mapstructure:"threshold"`
	// Hysteresis is how far below the threshold, in percent, activity must fall
	// before the NIC shares again. The default is 20.
	Hysteresis *uint32 `mapstructure:"hysteresis"`
	// Mode is "auto", the default, "share" or "swap".
	Mode string `mapstructure:"mode"`
	// Protected are the services that need a QP to themselves; * and ? are wildcards.
	Protected []string `mapstructure:"protected"`
}
