package targettable

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

var hostName = pattern.New(`^[\pL\pN][\pL\pN._-]*$`)

// DefaultPort returns the port at which a protocol is usually served. That of an agent's
// gNMI stands for any other.
func DefaultPort(protocol string) uint16 {
	return cmp.Or(map[string]uint16{"snmp": 161, "netconf": 830}[strings.ToLower(protocol)], 9339)
}

// Expand returns the words of a host list, such as gpu[01-16]:9339. The brackets of an
// IPv6 address are no range, so such an address stands alone.
func Expand(list string) ([]string, error) {
	_, notIP := netip.ParseAddr(strings.Trim(list, "[]"))
	_, notIPAndPort := netip.ParseAddrPort(list)
	if notIP == nil || notIPAndPort == nil {
		return []string{list}, nil
	}
	return hostlist.Expand(list)
}

// Addresses returns the HOST:PORT of each HOST[:PORT] in a host list.
func Addresses(list string, defaultPort uint16) ([]string, error) {
	addresses, err := Expand(list)
	if err != nil {
		return nil, err
	}

	for i, given := range addresses {
		host, port, err := net.SplitHostPort(given)
		if err != nil {
			host, port = strings.Trim(given, "[]"), strconv.Itoa(int(defaultPort))
		}

		_, notIP := netip.ParseAddr(host)
		number, notPort := strconv.ParseUint(port, 10, 16)
		if (notIP != nil && !hostName.MatchString(host)) || notPort != nil || number == 0 {
			return nil, notAnAddress(given)
		}
		if err := CheckDotted(host); err != nil {
			return nil, err
		}
		addresses[i] = net.JoinHostPort(host, strconv.FormatUint(number, 10))
	}
	return addresses, nil
}

// CheckDotted refuses a mistyped IP address, such as 192.0.2.300, which would pass for a host name.
func CheckDotted(host string) error {
	if strings.Contains(host, ".") && strings.Trim(host, "0123456789.") == "" && net.ParseIP(host) == nil {
		return fmt.Errorf("%q is no IP address; give four numbers up to 255, with no leading zeros", host)
	}
	return nil
}

func notAnAddress(given string) error {
	return fmt.Errorf("%q is no address; give HOST or HOST:PORT", given)
}

// Host returns an address as a table may have it, less its port or the length of its prefix.
func Host(cell string) string {
	if host, _, err := net.SplitHostPort(cell); err == nil {
		return host
	}
	return withoutPrefixLength(cell)
}
