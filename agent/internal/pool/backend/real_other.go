//go:build !linux

package backend

import (
	"errors"
	"net/netip"
)

var errNotLinux = errors.New("pool ports and real pool devices need Linux")

// AssignAddress needs Linux.
func AssignAddress(string, netip.Prefix) error { return errNotLinux }

// RemoveAddress needs Linux.
func RemoveAddress(string, netip.Prefix) error { return errNotLinux }

func realDevice(DeviceConfig, Env) (Device, error) { return nil, errNotLinux }

func (hosts) addReal(HostConfig, Env) {}

// OpenBooks returns none, since no real device is lent.
func OpenBooks(Meter, string) (*Books, error) { return nil, nil }
