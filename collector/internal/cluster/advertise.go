package cluster

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

var (
	memberAddress = yang.ColumnFor[*yang.ClusterMember]("address")
	targetAddress = yang.ColumnFor[*yang.TopologyTarget]("address")
)

// advertised returns where the others reach a gNMI server that is bound as given.
func (s *Site) advertised(bound string) (string, error) {
	listening, err := netip.ParseAddrPort(bound)
	if err != nil {
		return "", errNoListener
	}
	if s.cfg.Advertise != "" {
		return completed(s.cfg.Advertise, listening.Port())
	}

	host := listening.Addr()
	if host.IsUnspecified() {
		host = choose(s.sources(), machineAddresses())
		if !host.IsValid() {
			return "", errors.New("gnmi.listen names no host, and no route to etcd shows which address is this machine's; set etcd.advertise")
		}
	}
	return netip.AddrPortFrom(host, listening.Port()).String(), nil
}

// completed adds the port to an address that has none.
func completed(given string, port uint16) (string, error) {
	host, number, err := net.SplitHostPort(given)
	if err != nil {
		host, number = strings.Trim(given, "[]"), strconv.Itoa(int(port))
	}
	address := net.JoinHostPort(host, number)
	ip, notIP := netip.ParseAddr(host)
	parsed, err := strconv.ParseUint(number, 10, 16)
	if err != nil || parsed == 0 || host == "" || ip.IsUnspecified() || len(address) > memberAddress.MaxLength ||
		(notIP != nil && strings.ContainsAny(host, ":/ ")) {
		return "", fmt.Errorf("etcd.advertise is %q; give the HOST or HOST:PORT at which the other members reach this one", given)
	}
	return address, nil
}

// choose prefers the address from which etcd is reached. Where etcd is on
// loopback, a machine's only other address is the better guess.
func choose(sources, machine []netip.Addr) netip.Addr {
	if i := slices.IndexFunc(sources, netip.Addr.IsGlobalUnicast); i >= 0 {
		return sources[i]
	}
	if len(machine) == 1 {
		return machine[0]
	}
	return append(sources, netip.Addr{})[0]
}

// sources returns this machine's end of the route to each endpoint. Connecting
// a UDP socket sends nothing.
func (s *Site) sources() (sources []netip.Addr) {
	for _, u := range s.endpoints {
		if conn, err := net.DialTimeout("udp", u.Host, etcdTimeout); err == nil {
			sources = append(sources, conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap())
			_ = conn.Close()
		}
	}
	return sources
}

// machineAddresses returns the routable IPv4 addresses.
func machineAddresses() (found []netip.Addr) {
	all, _ := net.InterfaceAddrs() // Without them, the route to etcd decides.
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
			found = append(found, prefix.Addr())
		}
	}
	return found
}

// serverName returns a name that a certificate is valid for, if it is not for
// the address: a derived address is seldom in it.
func serverName(certificate *x509.Certificate, address string) string {
	host, _, _ := net.SplitHostPort(address)
	switch {
	case certificate.VerifyHostname(host) == nil:
	case len(certificate.DNSNames) > 0:
		return strings.Replace(certificate.DNSNames[0], "*", "member", 1)
	case len(certificate.IPAddresses) > 0:
		return certificate.IPAddresses[0].String()
	}
	return ""
}
