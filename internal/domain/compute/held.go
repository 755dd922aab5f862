package compute

// Held is what schedulers have given away on a node, in whole GPUs and CPUs.
type Held struct {
	GPUs, CPUs uint64
	// Drained is true if a scheduler starts nothing there.
	Drained bool
}
