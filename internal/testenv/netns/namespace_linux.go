package netns

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// A Namespace is a network namespace that lasts as long as its test. Its methods
// fail the test on any error.
type Namespace struct {
	t      testing.TB
	handle netns.NsHandle
	// Netlink changes the namespace in ways that the methods do not.
	Netlink *netlink.Handle
}

// Current returns the test's own namespace.
func Current(t testing.TB) *Namespace {
	t.Helper()
	return open(t, netns.Get)
}

// New makes a namespace in which loopback is up.
func New(t testing.TB) *Namespace {
	t.Helper()
	n := open(t, netns.New)
	n.SetUp("lo", true)
	return n
}

func open(t testing.TB, get func() (netns.NsHandle, error)) *Namespace {
	t.Helper()
	if !Inside() {
		t.Fatal("call netns.Enter first")
	}

	n := &Namespace{t: t}
	n.check(onOwnThread(func() (err error) {
		if n.handle, err = get(); err == nil {
			n.Netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		}
		return err
	}))

	t.Cleanup(func() {
		n.Netlink.Close()
		_ = n.handle.Close()
	})
	return n
}

// onOwnThread runs f on a thread that nothing else uses meanwhile, and then
// returns that thread to its namespace.
func onOwnThread(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	home, err := netns.Get()
	if err != nil {
		return err
	}
	defer func() {
		if err := netns.Set(home); err != nil {
			panic(fmt.Sprint("cannot return to the test's namespace: ", err))
		}
		_ = home.Close()
	}()
	return f()
}

func (n *Namespace) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// Do runs f in the namespace. Sockets that f opens and processes that it starts
// stay there, but goroutines that it starts are outside.
func (n *Namespace) Do(f func() error) {
	n.t.Helper()
	n.check(onOwnThread(func() error {
		if err := netns.Set(n.handle); err != nil {
			return err
		}
		return f()
	}))
}

// Link returns a network interface.
func (n *Namespace) Link(name string) netlink.Link {
	n.t.Helper()
	link, err := n.Netlink.LinkByName(name)
	n.check(err)
	return link
}

// SetUp enables or disables an interface. Disabling one end of a cable takes
// carrier from the other, as pulling it does.
func (n *Namespace) SetUp(name string, up bool) {
	n.t.Helper()
	if up {
		n.check(n.Netlink.LinkSetUp(n.Link(name)))
	} else {
		n.check(n.Netlink.LinkSetDown(n.Link(name)))
	}
}

// AddAddress gives an interface an address, such as "192.0.2.1/24".
func (n *Namespace) AddAddress(name, prefix string) {
	n.t.Helper()
	address, err := netlink.ParseAddr(prefix)
	n.check(err)
	if address.IP.To4() == nil {
		address.Flags = unix.IFA_F_NODAD
	}
	n.check(n.Netlink.AddrAdd(n.Link(name), address))
}

// AddBridge makes a bridge, which is up, of the given ports.
func (n *Namespace) AddBridge(name string, ports ...string) {
	n.t.Helper()
	n.check(n.Netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: name, TxQLen: -1}}))
	for _, port := range ports {
		n.Join(name, port)
	}
	n.SetUp(name, true)
}

// Join makes a port a member of a bridge or bond.
func (n *Namespace) Join(master, port string) {
	n.t.Helper()
	n.check(n.Netlink.LinkSetMaster(n.Link(port), n.Link(master)))
}

// Remove deletes an interface, and with one end of a cable the other.
func (n *Namespace) Remove(name string) {
	n.t.Helper()
	n.check(n.Netlink.LinkDel(n.Link(name)))
}

// Cable joins two namespaces with a veth pair, and brings both ends up.
func Cable(a *Namespace, aPort string, b *Namespace, bPort string) {
	a.t.Helper()
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName, veth.PeerNamespace = aPort, bPort, netlink.NsFd(b.handle)
	a.check(a.Netlink.LinkAdd(veth))
	a.SetUp(aPort, true)
	b.SetUp(bPort, true)
}
