package grant

// counterLimit bounds epochs and generations, so that neither can wrap. Agents
// take none at or above it.
const counterLimit = 1 << 63

// NextEpoch returns the epoch of the manager that follows one of the given epoch.
func NextEpoch(epoch uint64) uint64 {
	if epoch >= counterLimit-1 {
		return 1 // No agent keeps such an epoch.
	}
	return epoch + 1
}

// CanOutbid reports whether a manager may take an epoch above one that an agent
// reports, and still leave plenty for its successors.
func CanOutbid(epoch uint64) bool { return epoch < counterLimit/2 }
