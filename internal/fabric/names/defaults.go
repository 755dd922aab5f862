package names

import (
	"slices"
	"strings"
)

// What devices are called until someone sets them up.
var (
	defaultStems = strings.Fields(`host linux ubuntu debian fedora centos archlinux raspberrypi openwrt vyos pve nvidia
		switch router ap default sysname amnesiac ios sonic cumulus onyx os10 dell mikrotik h3c huawei ruijie ubnt`)
	defaultDomains = []string{"", "local", "localdomain", "lan"}
)

// IsDefault reports whether many devices leave the factory with this name.
func IsDefault(name string) bool {
	stem, domain, _ := strings.Cut(Fold(name), ".")
	return stem == "localhost" || slices.Contains(defaultStems, stem) && slices.Contains(defaultDomains, domain)
}
