package api

// ClusterShow asks a collector on etcd about the members of its cluster.
type ClusterShow struct{}

func (ClusterShow) answeredBy(*ClusterShowAnswer) {}

// A ClusterShowAnswer is a cluster as one member sees it.
type ClusterShowAnswer struct {
	// Member is the address of the one that answers.
	Member string `json:"member"`
	Leader string `json:"leader,omitempty"`
	// Reason says why writes are refused, if they are.
	Reason string `json:"reason,omitempty"`
	// Loss says what etcd has lost, if anything.
	Loss    string          `json:"loss,omitempty"`
	Members []ClusterMember `json:"members"`
}

// A ClusterMember is one collector of a cluster.
type ClusterMember struct {
	Address   string `json:"address"`
	Reachable bool   `json:"reachable"`
	// Targets counts those that are its share.
	Targets uint32 `json:"targets"`
	Reason  string `json:"reason,omitempty"`
}
