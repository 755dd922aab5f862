// Package rtnl asks Linux about its network interfaces, over routing netlink.
package rtnl
