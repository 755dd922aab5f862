package qpcache

import "github.com/rackvane/rackvane/yang"

// shares reports whether small tasks are still put on bulk tasks' QPs. They are
// wherever sharing is the only remedy that acts: where swaps are mere advice, and
// where the policy leaves an overloaded NIC to itself.
func (m *monitor) shares() bool {
	if m.mode != yang.QpModeSwap || m.sample.Kind == yang.QpDriverAdvice {
		return true
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	return m.above && !m.policy.Swapping()
}
