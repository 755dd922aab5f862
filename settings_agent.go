package rackvane

import "time"

// LLDP holds the settings of the LLDP speaker.
type LLDP struct {
	// Mode is "auto", the default, "native", "lldpd" or "off".
	Mode string `mapstructure:"mode"`
	// Interfaces chooses ports by name or pattern; "!" before one excludes.
	Interfaces []string `mapstructure:"interfaces"`
	// Interval separates periodic frames. The default is 30s.
	Interval time.Duration `mapstructure:"interval"`
	// Hold is the number of intervals for which a frame is valid. The default is 4.
	Hold int `mapstructure:"hold"`
	// MaxNeighbors bounds the neighbours of one port. The default is 1024.
	MaxNeighbors int `mapstructure:"max-neighbors"`
	// ManagementAddress is the IP address to advertise. The default is the one at
	// which gNMI listens, or else the machine's.
	ManagementAddress string `mapstructure:"management-address"`
	// Socket is lldpd's control socket, if it is not in the usual place.
	Socket string `mapstructure:"socket" setting:"path"`
}

// Compute holds the settings of the node's capacity.
type Compute struct {
	// Offer says whether the node offers its capacity. The default is true.
	Offer *bool `mapstructure:"offer"`
	// A class is measured unless it is stated here.
	General   Amount `mapstructure:"general"`
	Graphics  Amount `mapstructure:"graphics"`
	Dedicated Amount `mapstructure:"dedicated"`

	// Interval separates measurements. The default is 5s.
	Interval time.Duration `mapstructure:"interval"`
	// Timeout is how long a probe may take before it is a fault. The default is 10s.
	Timeout time.Duration `mapstructure:"timeout"`
	// DeadBand is the drift that waits for the periodic frame, in percent of the
	// maximum. The default is 5.
	DeadBand *int `mapstructure:"dead-band"`
	TLV      TLV  `mapstructure:"tlv"`

	// Members are the agents of the machines that this node stands for.
	Members []Target `mapstructure:"members"`
	// MeasureSelf adds this machine's own devices to those of its members.
	MeasureSelf bool `mapstructure:"measure-self"`
}

// An Amount states a class of compute, in hundredths of a logical CPU or of a
// device. The zero value states nothing.
type Amount struct {
	Max *int `mapstructure:"max"`
	// Remaining defaults to Max.
	Remaining *int `mapstructure:"remaining"`
}

// AgentPool holds an agent's parts in the pool: user host, resource devices, pool
// ports, or none.
type AgentPool struct {
	// Host lets the manager register entities here.
	Host    bool         `mapstructure:"host"`
	Demands []PoolDemand `mapstructure:"demands"`
	Attach  PoolAttach   `mapstructure:"attach"`

	Devices []PoolDevice `mapstructure:"devices"`
	// Interval is how often devices are checked. The default is 5s.
	Interval time.Duration `mapstructure:"interval"`

	// Ports are the interfaces that get an address from the manager. Devices
	// are reached at the first.
	Ports []string `mapstructure:"ports"`
}

// A PoolDemand is what a host asks for by itself. It waits until it can be met. What
// it holds of memory or storage stays with the host until it is released, even if
// the demand leaves the settings.
type PoolDemand struct {
	ID      string        `mapstructure:"id"`
	Kind    string        `mapstructure:"kind"`
	Count   int           `mapstructure:"count"`
	MinSize string        `mapstructure:"min-size"`
	Model   string        `mapstructure:"model"`
	Policy  string        `mapstructure:"policy"`
	Lease   time.Duration `mapstructure:"lease"`
	Repeat  bool          `mapstructure:"repeat"`

	// ReplaceOnFault lets a fault wipe a memory or storage entity, as for scratch space.
	ReplaceOnFault bool `mapstructure:"replace-on-fault"`
}

// PoolAttach holds the settings by which a host attaches entities. All are optional.
type PoolAttach struct {
	// Networks, if set, are the only ones in which nvme-tcp connects.
	Networks []string `mapstructure:"networks"`
	// Namespace receives macvlan entities, in place of the agent's own.
	Namespace string `mapstructure:"namespace"`
	// CDIDir receives the CDI specifications of gpu entities. The default is /var/run/cdi.
	CDIDir string `mapstructure:"cdi-dir" setting:"path"`
	// Programs are the only ones that attach exec entities.
	Programs []PoolProgram `mapstructure:"programs"`
}

// A PoolDevice is a resource device, whose entities the pool lends.
type PoolDevice struct {
	Name     string `mapstructure:"name"`
	Backend  string `mapstructure:"backend"`
	Kind     string `mapstructure:"kind"`
	Entities int    `mapstructure:"entities"`
	Size     string `mapstructure:"size"` // of each entity, such as 16GiB
	Model    string `mapstructure:"model"`

	// simulated
	FaultFile string `mapstructure:"fault-file" setting:"path"`
	NoCutOff  bool   `mapstructure:"no-cut-off"`

	// nvme-tcp
	Paths                []string `mapstructure:"paths"`
	Listen               string   `mapstructure:"listen"`
	AllowUnauthenticated bool     `mapstructure:"allow-unauthenticated"`

	// sriov
	PCI    string `mapstructure:"pci"`
	Driver string `mapstructure:"driver"`

	// macvlan
	Parent string `mapstructure:"parent"`

	// exec
	Program PoolProgram `mapstructure:"program"`
}

// A PoolProgram is the operator's own back end. A host attaches a device's
// entities with its own program of the same Name.
type PoolProgram struct {
	Name    string        `mapstructure:"name"`
	Command []string      `mapstructure:"command"`
	Timeout time.Duration `mapstructure:"timeout"`
}

// QPCache holds the settings of the RDMA NICs' queue-pair caches.
type QPCache struct {
	QPPolicy `mapstructure:",squash"`

	// Kernel is whether to sample this machine's RDMA devices. The default is true.
	Kernel *bool `mapstructure:"kernel"`
	// Interval is the time between samples. The default is a second.
	Interval time.Duration `mapstructure:"interval"`
	// Capacity is how many contexts a NIC holds. The default is 512.
	Capacity int `mapstructure:"capacity"`
	// Services are the rules that name a QP's service. The default name is its process's.
	Services []ServiceRule `mapstructure:"services"`
	// AdmissionSocket is the Unix socket on which applications ask for QPs.
	// Without it nothing is shared.
	AdmissionSocket string `mapstructure:"admission-socket" setting:"path"`
	// NICs are those that need settings of their own.
	NICs []NIC `mapstructure:"nics"`
}

// NIC holds the settings of one RDMA NIC.
type NIC struct {
	// Name is the RDMA device's, such as mlx5_0.
	Name     string `mapstructure:"name"`
	Capacity int    `mapstructure:"capacity"`
	// Driver is "advice", the default, "external" or "simulated".
	Driver string `mapstructure:"driver"`
	// Socket is where an external driver listens.
	Socket string `mapstructure:"socket" setting:"path"`
	// Misses replaces the estimate of activity.
	Misses MissCounter `mapstructure:"misses"`
	// LoadPeriod is the cycle of a simulated NIC, which is overloaded in the
	// middle half of it. The default is a minute.
	LoadPeriod time.Duration `mapstructure:"load-period"`
}

// A MissCounter is a vendor's count of a NIC's cache misses: a file that holds, or a
// command that prints, one whole number that only rises.
type MissCounter struct {
	File string `mapstructure:"file" setting:"path"`
	// Command is a program and its arguments. No shell reads it.
	Command []string `mapstructure:"command"`
}

// A ServiceRule names the service of the processes that it matches. Cgroup and Process
// are regular expressions; where both are given, both must match.
type ServiceRule struct {
	// Name may use ${1} and so on, for the groups of Cgroup or else of Process.
	Name string `mapstructure:"name"`
	// Cgroup is looked for in the paths of the process's control groups.
	Cgroup string `mapstructure:"cgroup"`
	// Process is looked for in its name, of which Linux keeps 15 bytes, or in the
	// name of the kernel module that owns the QP.
	Process string `mapstructure:"process"`
}

// Renewal holds the settings with which the agent of a joined node replaces tls.cert in time.
type Renewal struct {
	// Servers are the collector, or members of its cluster, as HOST:PORT. Without any it is off.
	Servers []string `mapstructure:"servers"`
}
