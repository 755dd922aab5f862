package api

// TargetList asks what a collector or a controller reads.
type TargetList struct{}

func (TargetList) answeredBy(*TargetListAnswer) {}

// A TargetListAnswer lists targets, in the natural order of their addresses.
type TargetListAnswer struct {
	Targets []Target `json:"targets"`
	// File is the table of targets that the collector follows, if it has one.
	File *TargetFile `json:"file,omitempty"`
}

// A Target is a device or a domain that the server reads.
type Target struct {
	Address  string `json:"address"`
	Protocol string `json:"protocol"`
	Name     string `json:"name,omitempty"`
	// Origin is settings, file, added, joined or discovered.
	Origin string `json:"origin"`
	// State is connecting, fresh or failed.
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// A TargetFile is the table that a collector's setting targets-file names.
type TargetFile struct {
	Path string `json:"path"`
	// Targets is how many of it are in force.
	Targets uint32 `json:"targets"`
	// Reason says why the file as it is now is not in force.
	Reason string `json:"reason,omitempty"`
}

// TargetAdd has a server read more targets. For one that was added before, it replaces the
// protocol and the login. The fields are those of a target in the settings.
type TargetAdd struct {
	// Addresses are host lists of HOST[:PORT], such as gpu[01-16]. The default port is the protocol's.
	Addresses []string
	// Protocol is gnmi, the default, snmp or netconf.
	Protocol string

	Username, Password  string
	HostKey, ServerName string
	Plaintext           bool

	Community          string
	Auth, AuthPassword string
	Priv, PrivPassword string
}

// TargetRemove has a server stop reading targets that were added, or have joined.
type TargetRemove struct {
	// Targets are host lists of addresses, of their hosts, or of the nodes' names.
	Targets []string
}

// A TargetOutcome is the targets that a request has added or removed.
type TargetOutcome struct {
	Summary string   `json:"summary"`
	Targets []Target `json:"targets"`
}
