package compute

// SimulatedDescription is the LLDP system description of a node whose capacity
// is simulated, which the compute field has no bit to say.
const SimulatedDescription = "rackvane agent on a simulated machine"
