package rackvane

import "time"

// Discovery holds the settings of discovery, which is off without a prefix.
type Discovery struct {
	Allow []DiscoveryRule `mapstructure:"allow"`
	// MaxTargets bounds the discovered targets. The default is 10,000.
	MaxTargets int `mapstructure:"max-targets"`
}

// A DiscoveryRule allows a prefix, and says how to log in to the devices in it. Of
// several that hold an address, the longest applies.
type DiscoveryRule struct {
	Prefix string `mapstructure:"prefix"`
	// Port defaults to the protocol's own.
	Port uint16 `mapstructure:"port"`
	// Target gives the protocol and the credentials, and no address.
	Target `mapstructure:",squash"`
}

// Join holds the settings with which a collector lets nodes join, which is off without Cert.
type Join struct {
	// Cert and Key are those of the signer: an intermediate authority under tls.ca, with
	// path length 0, and for server use alone.
	Cert string `mapstructure:"cert" setting:"path"`
	Key  string `mapstructure:"key" setting:"path"`
	// TokenFile holds the digest of the token that 'rackvane init' printed.
	TokenFile string `mapstructure:"token-file" setting:"path"`
	// CertificateLife is how long a node's certificate lasts. The default is 8760h.
	CertificateLife time.Duration `mapstructure:"certificate-life"`
}

// Poller holds the settings of SNMP polls and of the trap receiver.
type Poller struct {
	// Workers is how many devices that answer promptly are walked at once. Four
	// times as many slow ones are walked beside them. The default is 16.
	Workers int `mapstructure:"workers"`
	// Timeout is how long to wait for each answer. The default is 2s.
	Timeout time.Duration `mapstructure:"timeout"`
	// Retries is how often an unanswered request is sent again. The default is 2.
	Retries *int `mapstructure:"retries"`
	// Traps configures the receiver of traps and informs.
	Traps Traps `mapstructure:"traps"`
}

// Traps holds the settings of the trap receiver. It admits a target's own
// community or user, and those given here.
type Traps struct {
	// Listen is the UDP address, as HOST:PORT. Without it the receiver is off.
	Listen    string     `mapstructure:"listen"`
	Community string     `mapstructure:"community"`
	Users     []SNMPUser `mapstructure:"users"`
}

// RelayedCompute says how to find capacity in the LLDP data that switches relay.
type RelayedCompute struct {
	TLV TLV `mapstructure:"tlv"`
}

// PoolManager holds the settings of the pool's manager.
type PoolManager struct {
	// Policy is nearest, the default, or pack or spread.
	Policy string `mapstructure:"policy"`
	// Prefix gives pool ports their addresses. Without it they keep their own.
	Prefix string      `mapstructure:"prefix"`
	Quotas []PoolQuota `mapstructure:"quotas"`
	// HostTimeout is how long a release waits for an unreachable host before it
	// cuts the host off or quarantines the entity. The default is 10s.
	HostTimeout time.Duration `mapstructure:"host-timeout"`
}

// A PoolQuota limits how many entities of a kind a host holds.
type PoolQuota struct {
	// Host is a name. Without it, the quota is for each host that has no other.
	Host  string `mapstructure:"host"`
	Kind  string `mapstructure:"kind"`
	Limit *int   `mapstructure:"limit"`
}

// Etcd holds the settings of a cluster, which is off without an endpoint.
type Etcd struct {
	// Endpoints are etcd's client URLs.
	Endpoints []string `mapstructure:"endpoints"`
	// TLS is the identity for https endpoints. The default is the process's own.
	TLS          TLS    `mapstructure:"tls"`
	Username     string `mapstructure:"username"`
	Password     string `mapstructure:"password"`
	PasswordFile string `mapstructure:"password-file" setting:"path"`
	// Prefix starts every key. The default is /rackvane.
	Prefix string `mapstructure:"prefix"`
	// Advertise is where the other members reach this one's gNMI server, as
	// HOST or HOST:PORT. The default is derived from gnmi.listen.
	Advertise string `mapstructure:"advertise"`
	// Lease is how long a member may be silent before it is replaced. The default is 3s.
	Lease time.Duration `mapstructure:"lease"`
}

// A Domain is a collector or a lower controller, and the way to log in to it.
type Domain struct {
	Name   string `mapstructure:"name"`
	Target `mapstructure:",squash"`
	// Addresses are the members of a cluster, besides or in place of Address.
	Addresses []string `mapstructure:"addresses"`
}

// A Link is a cable that the operator lists.
type Link struct {
	A Endpoint `mapstructure:"a"`
	B Endpoint `mapstructure:"b"`
}

// An Endpoint is a port of a node, which goes by its name or its chassis ID.
type Endpoint struct {
	Node string `mapstructure:"node"`
	Port string `mapstructure:"port"`
}

// Fabric steers the inference of tiers and rails. Names are matched by shell
// patterns, in any letter case.
type Fabric struct {
	// ManagementNodes and ManagementPorts mark the management network: every link
	// of such a node, unless it is a host, and every link at such a port. Nil
	// stands for the usual names.
	ManagementNodes []string `mapstructure:"management-nodes"`
	ManagementPorts []string `mapstructure:"management-ports"`
	// ComputeNetwork names the one on which jobs are placed. The default is the one
	// that gives the GPU hosts most bandwidth.
	ComputeNetwork string `mapstructure:"compute-network"`
	// Of the Overrides that match a node and state a thing, the first applies.
	Overrides []FabricOverride `mapstructure:"overrides"`
}

// An FabricOverride states the place of the nodes whose names or IDs match a pattern.
type FabricOverride struct {
	Node string `mapstructure:"node"`
	// Tier is 0 for a host, 1 for a leaf, 2 for a spine, and so on.
	Tier *int   `mapstructure:"tier"`
	Rail string `mapstructure:"rail"`
}

// Cabling names the plan against which the cables are held.
type Cabling struct {
	// Plan is the path of a file that 'check cabling' would take.
	Plan string `mapstructure:"plan"`
	// PlannedNodes counts a cable as unplanned only between nodes that the plan names.
	PlannedNodes bool `mapstructure:"planned-nodes"`
}

// History holds the settings of the log of changes.
type History struct {
	// MaxEntries is how many of the latest changes are kept. The default is 10,000.
	MaxEntries int `mapstructure:"max-entries"`
}
