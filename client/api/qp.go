package api

import "time"

// QPShow asks any role about the queue-pair caches of RDMA NICs.
type QPShow struct {
	Node string `param:"node" help:"only the NICs of these {nodes}: a name, a chassis ID or a Slurm host list"`
	NIC  string `param:"nic" help:"only NICs of this {name}"`
}

func (QPShow) answeredBy(*QPShowAnswer) {}

// A QPShowAnswer lists NICs by the names of their nodes.
type QPShowAnswer struct {
	NICs []NIC `json:"nics"`
	// Silent names the domains that a controller has lost. What is shown of them is old.
	Silent []string `json:"silent,omitempty"`
	// Unread has the addresses of the targets that have told nothing, whose NICs are missing.
	Unread []string `json:"unread,omitempty"`
}

// A NIC is a row of /qp-cache/nic with its rows of the other tables. Here and in its
// parts, the module rackvane-qp-cache describes each field under its JSON name.
type NIC struct {
	AboveThreshold bool   `json:"above-threshold"`
	ActiveQPs      uint32 `json:"active-qps"`
	// Activity is in exchanges a second, and nil while it is not known.
	Activity *uint32     `json:"activity,omitempty"`
	Busiest  []BusyQP    `json:"busiest"`
	Capacity uint32      `json:"capacity"`
	Counters *QPCounters `json:"counters,omitempty"`
	// Domain is given by a controller.
	Domain       string      `json:"domain,omitempty"`
	Driver       string      `json:"driver,omitempty"`
	Hysteresis   uint32      `json:"hysteresis"`
	Mode         string      `json:"mode,omitempty"`
	ModeChosenBy string      `json:"mode-chosen-by,omitempty"`
	Name         string      `json:"name"`
	NextSwap     *QPSwap     `json:"next-swap,omitempty"`
	Node         string      `json:"node"`
	NodeName     string      `json:"node-name"`
	Peers        []QPPeer    `json:"peers"`
	Problem      string      `json:"problem,omitempty"`
	QPs          uint32      `json:"qps"`
	Services     []QPService `json:"services"`
	Sets         []QPSet     `json:"sets"`
	// Source says whether Activity is measured, estimated or simulated.
	Source string `json:"source,omitempty"`
	// Stale is nil on the node's own agent.
	Stale         *bool  `json:"stale,omitempty"`
	StandingAside bool   `json:"standing-aside"`
	Threshold     uint32 `json:"threshold"`
}

// QPCounters says what swapping and sharing have done.
type QPCounters struct {
	Accesses     uint64 `json:"accesses"`
	Admitted     uint64 `json:"admitted"`
	Exchanges    uint64 `json:"exchanges"`
	LRUExchanges uint64 `json:"lru-exchanges"`
	Moved        uint64 `json:"moved"`
	PlacedAgain  uint64 `json:"placed-again"`
	Refused      uint64 `json:"refused"`
	Sharing      uint32 `json:"sharing"`
	Swaps        uint64 `json:"swaps"`
	Tasks        uint32 `json:"tasks"`
}

// A QPSwap is what the next turn will need.
type QPSwap struct {
	// Advice is true if nothing will carry it out.
	Advice       bool   `json:"advice"`
	Evict        uint32 `json:"evict"`
	EvictNumbers string `json:"evict-numbers,omitempty"`
	Load         uint32 `json:"load"`
	LoadNumbers  string `json:"load-numbers,omitempty"`
	Service      string `json:"service"`
}

// A QPService is one kind of traffic on a NIC.
type QPService struct {
	ActiveQPs uint32 `json:"active-qps"`
	Activity  uint32 `json:"activity"`
	Name      string `json:"name"`
	QPs       uint32 `json:"qps"`
	Rate      uint64 `json:"rate"` // In packets a second.
}

// A QPSet is one turn of the learned schedule.
type QPSet struct {
	Numbers  string `json:"numbers,omitempty"`
	Position uint32 `json:"position"`
	QPs      uint32 `json:"qps"`
	Resident uint32 `json:"resident"`
	Service  string `json:"service"`
}

// A QPPeer is the traffic with one other machine.
type QPPeer struct {
	Address    string `json:"address"`
	BulkTasks  uint32 `json:"bulk-tasks"`
	QPs        uint32 `json:"qps"`
	Rate       uint64 `json:"rate"` // In packets a second.
	Sharing    uint32 `json:"sharing"`
	SmallTasks uint32 `json:"small-tasks"`
}

// A BusyQP is one of the queue pairs that have the most traffic.
type BusyQP struct {
	Number uint32 `json:"number"`
	Peer   string `json:"peer,omitempty"`
	// PID is zero for the kernel's.
	PID     uint32 `json:"pid,omitempty"`
	Rank    uint32 `json:"rank"`
	Rate    uint64 `json:"rate"` // In packets a second.
	Service string `json:"service"`
}

// QPRecord requests a trace of the accesses to one of an agent's NICs.
type QPRecord struct {
	// NIC may be empty where the node has only one.
	NIC string
	// Duration is how long to record. Zero is without end.
	Duration time.Duration
}

// A QPRecording says what a trace holds.
type QPRecording struct {
	NIC      string
	Accesses int
}
