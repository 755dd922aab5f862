package backend

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

// A macvlan grant is a link that stays down in the device's namespace, with the
// seal as its alias. The host checks that ticket and makes a sibling of it in
// its own namespace, so either agent can repeat its half without the other.
func ticketName(grant string) string { return "rvt" + grant[:12] }

func holderName(a Attachment) string { return "rv" + a.holder()[:12] }

func newMacvlan(name string, parent int) *netlink.Macvlan {
	link := &netlink.Macvlan{LinkAttrs: netlink.NewLinkAttrs(), Mode: netlink.MACVLAN_MODE_BRIDGE}
	link.Name, link.ParentIndex = name, parent
	return link
}

type macvlanDevice struct{ config DeviceConfig }

func (d macvlanDevice) parent() (*netlink.LinkAttrs, error) {
	link, err := netlink.LinkByName(d.config.Parent)
	if err != nil {
		return nil, fmt.Errorf("interface %q: %w; set parent to one that ip link lists", d.config.Parent, err)
	}
	return link.Attrs(), nil
}

func (d macvlanDevice) enumerate(_ context.Context, claims *claims) (Inventory, error) {
	parent, err := d.parent()
	if err != nil {
		return Inventory{}, err
	}

	entities := d.config.numbered()
	claims.examine(entities, func(e *Entity, c claim) error {
		e.Model = cmp.Or(e.Model, "macvlan")
		if c.Grant != "" {
			return nil // a flapping link takes nothing from its holders
		}
		return checkParent(parent)
	})
	return Inventory{SameMachine: true, Entities: entities}, nil
}

func checkParent(parent *netlink.LinkAttrs) error {
	switch {
	case parent.MasterIndex != 0:
		return fmt.Errorf("%s is in use by a bridge or bond; set parent to that", parent.Name)
	case parent.Flags&net.FlagUp == 0 || parent.RawFlags&unix.IFF_LOWER_UP == 0:
		return fmt.Errorf("%s is down; bring it up, and check its cable", parent.Name)
	}
	return nil
}

func (d macvlanDevice) inspect(entity string) (string, error) {
	if _, err := d.config.number(entity); err != nil {
		return "", err
	}
	parent, err := d.parent()
	if err != nil {
		return "", err
	}
	return "", checkParent(parent)
}

func (macvlanDevice) identify(Grant, claim) (string, error) { return "", nil }

func (d macvlanDevice) admit(_ context.Context, g Grant, _ string) (string, error) {
	parent, err := d.parent()
	if err != nil {
		return "", err
	}

	ticket := newMacvlan(ticketName(g.id()), parent.Index)
	if err := netlink.LinkAdd(ticket); err != nil && !errors.Is(err, unix.EEXIST) {
		return "", fmt.Errorf("cannot make a macvlan on %s: %w; it must be Ethernet, and the agent have CAP_NET_ADMIN", parent.Name, err)
	}
	if err := netlink.LinkSetAlias(ticket, g.seal()); err != nil {
		return "", err
	}

	var namespace unix.Stat_t
	err = unix.Stat(ownNamespace, &namespace)
	return fmt.Sprint("macvlan ", namespace.Ino), err
}

func (macvlanDevice) reclaim(_ context.Context, g Grant, _ claim) error {
	ticket, err := netlink.LinkByName(ticketName(g.id()))
	if err == nil {
		err = netlink.LinkDel(ticket)
	}
	if noLink(err) {
		return nil
	}
	return err
}

type macvlanHost struct{ namespace string }

func (h macvlanHost) Attach(_ context.Context, a Attachment) (string, error) {
	inode, err := strconv.ParseUint(a.Handle, 10, 64)
	if err != nil {
		return "", malformed(a)
	}

	home, err := enterNamespace(cmp.Or(h.namespace, ownNamespace))
	if err != nil {
		return "", err
	}
	defer home.close()

	name := holderName(a)
	link, err := home.find(name)
	if err == nil && link == nil {
		if err = makeSibling(a, inode, name, home.fd); err == nil {
			link, err = home.LinkByName(name)
		}
	}
	if err != nil {
		return "", err
	}

	// The alias finds the link if its holder renames it, and marks it as set up.
	if link.Attrs().Alias == "" {
		if err := home.LinkSetUp(link); err != nil {
			return "", err
		}
		err = home.LinkSetAlias(link, name)
	}
	return link.Attrs().Name, err
}

func makeSibling(a Attachment, inode uint64, name string, home netns.NsHandle) error {
	device, err := findNamespace(inode)
	if err != nil {
		return err
	}
	defer device.close()

	ticket, err := device.LinkByName(ticketName(a.id()))
	if noLink(err) || err == nil && (ticket.Type() != "macvlan" || ticket.Attrs().Alias != a.seal()) {
		return ErrRefused
	} else if err != nil {
		return err
	}

	// The kernel puts a macvlan of a macvlan on their common parent.
	link := newMacvlan(name, ticket.Attrs().Index)
	link.Namespace = netlink.NsFd(home)
	link.HardwareAddr, _ = hex.DecodeString("02" + a.id()[:10])
	return device.LinkAdd(link)
}

func (h macvlanHost) Detach(_ context.Context, a Attachment) error {
	home, err := enterNamespace(cmp.Or(h.namespace, ownNamespace))
	if errors.Is(err, unix.ENOENT) {
		return nil // the link went with its namespace
	} else if err != nil {
		return err
	}
	defer home.close()

	link, err := home.find(holderName(a))
	if link == nil {
		return err
	}
	return home.LinkDel(link)
}

// A namespace is a netlink socket in a network namespace.
type namespace struct {
	*netlink.Handle
	fd netns.NsHandle
}

func enterNamespace(path string) (namespace, error) {
	fd, err := netns.GetFromPath(path)
	if err != nil {
		return namespace{}, fmt.Errorf("network namespace %s: %w", path, err)
	}

	at := fd
	if path == ownNamespace {
		at = netns.None() // which needs no CAP_SYS_ADMIN
	}
	handle, err := netlink.NewHandleAt(at, unix.NETLINK_ROUTE)
	if err != nil {
		_ = fd.Close()
		return namespace{}, fmt.Errorf("network namespace %s: %w; entering it needs CAP_SYS_ADMIN", path, err)
	}
	return namespace{handle, fd}, nil
}

// findNamespace looks among the namespaces that have a name or a process.
func findNamespace(inode uint64) (namespace, error) {
	var own, other unix.Stat_t
	if err := unix.Stat(ownNamespace, &own); err != nil {
		return namespace{}, err
	}
	for _, path := range slices.Concat([]string{ownNamespace}, glob("/run/netns/*"), glob("/proc/[0-9]*/ns/net")) {
		if unix.Stat(path, &other) == nil && other.Dev == own.Dev && other.Ino == inode {
			return enterNamespace(path)
		}
	}
	return namespace{}, errors.New("the device's network namespace is out of sight; let this agent see the device agent's process, or /run/netns")
}

func (n namespace) close() {
	n.Close()
	_ = n.fd.Close()
}

// find returns the macvlan with this name or alias, or nil.
func (n namespace) find(name string) (netlink.Link, error) {
	links, err := n.LinkList()
	for _, link := range links {
		if link.Type() == "macvlan" && (link.Attrs().Name == name || link.Attrs().Alias == name) {
			return link, nil
		}
	}
	return nil, err
}
