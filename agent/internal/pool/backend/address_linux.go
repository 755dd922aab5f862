package backend

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// AssignAddress brings a pool port up with this address beside those it has.
func AssignAddress(port string, address netip.Prefix) error {
	link, err := netlink.LinkByName(port)
	if err == nil {
		err = netlink.AddrReplace(link, netlinkAddr(address))
	}
	if err == nil {
		err = netlink.LinkSetUp(link)
	}

	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("assign %s to pool port %q: %w; give the agent CAP_NET_ADMIN", address, port, err)
	} else if err != nil {
		return fmt.Errorf("assign %s to pool port %q: %w", address, port, err)
	}
	return nil
}

// RemoveAddress takes an assigned address from a pool port, if both still exist.
func RemoveAddress(port string, address netip.Prefix) error {
	link, err := netlink.LinkByName(port)
	if err == nil {
		err = netlink.AddrDel(link, netlinkAddr(address))
	}
	if err != nil && !noLink(err) && !errors.Is(err, unix.EADDRNOTAVAIL) {
		return fmt.Errorf("remove %s from pool port %q: %w", address, port, err)
	}
	return nil
}

func netlinkAddr(p netip.Prefix) *netlink.Addr {
	addr := &netlink.Addr{IPNet: &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}}
	if p.Addr().Is6() {
		// The manager keeps addresses unique, and nothing can listen on a tentative one.
		addr.Flags = unix.IFA_F_NODAD
	}
	return addr
}

func noLink(err error) bool {
	_, ok := errors.AsType[netlink.LinkNotFoundError](err)
	return ok || errors.Is(err, unix.ENODEV)
}
