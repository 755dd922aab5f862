// Package netns gives a test network namespaces and veth cables of its own,
// without privileges. Only tests import it.
//
//	func TestX(t *testing.T) {
//		if !netns.Enter(t) {
//			return
//		}
//		a, b := netns.New(t), netns.New(t)
//		netns.Cable(a, "eth0", b, "swp1")
//		...
package netns
