package rtnl

import (
	"errors"
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Links returns a struct ifinfomsg and its attributes for each interface.
func Links() ([]netlink.Message, error) { return dump(unix.RTM_GETLINK, unix.SizeofIfInfomsg) }

// Addresses returns a struct ifaddrmsg and its attributes for each address.
func Addresses() ([]netlink.Message, error) { return dump(unix.RTM_GETADDR, unix.SizeofIfAddrmsg) }

func dump(request netlink.HeaderType, header int) (messages []netlink.Message, err error) {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	if err == nil {
		defer conn.Close()
		messages, err = conn.Execute(netlink.Message{
			Header: netlink.Header{Type: request, Flags: netlink.Request | netlink.Dump},
			Data:   make([]byte, header),
		})
	}

	if err != nil {
		return nil, fmt.Errorf("list the network interfaces: %w", err)
	}
	return messages, nil
}

// HasCarrier reports whether an interface with these flags can carry frames.
func HasCarrier(flags uint32) bool {
	const all = unix.IFF_UP | unix.IFF_RUNNING | unix.IFF_LOWER_UP
	return flags&all == all
}

// Watch calls changed whenever a link, an address or forwarding may have changed,
// until stop is called.
func Watch(changed func()) (stop func(), err error) {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, &netlink.Config{
		Groups: unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | 1<<(unix.RTNLGRP_IPV4_NETCONF-1),
	})
	if err != nil {
		return nil, fmt.Errorf("watch the network interfaces: %w", err)
	}

	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		// What a message says is of no interest, nor that some were lost: the
		// links are listed anew. The read ends when the socket is closed.
		_ = raw.Read(func(fd uintptr) bool {
			for {
				if _, err := unix.Read(int(fd), make([]byte, 1)); err != nil && !errors.Is(err, unix.ENOBUFS) {
					return false
				}
				changed()
			}
		})
	}()
	return func() { _ = conn.Close(); <-done }, nil
}
