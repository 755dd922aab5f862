package agent

// LLDPConfig holds the settings of the LLDP speaker.
type LLDPConfig struct{}

// ComputeConfig holds the settings of the node's capacity.
type ComputeConfig struct{}

func (a *Agent) setUpCompute(Config) error { return nil }
