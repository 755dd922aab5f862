package doctor

import (
	"fmt"
	"net"
	"slices"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/listen"
)

// A listener is an address that a setting asks for. Without one it is off.
type listener struct{ setting, network, address string }

func listeners(cfg rackvane.Common) []listener {
	return []listener{
		{setting: "gnmi.listen", network: "tcp", address: cfg.GNMI.Listen}, {setting: "netconf.listen", network: "tcp", address: cfg.NETCONF.Listen},
		{setting: "http.listen", network: "tcp", address: cfg.HTTP.Listen}, {setting: "snmp.listen", network: "udp", address: cfg.SNMP.Listen},
	}
}

// An endpoint is a bound address, or one to be bound.
type endpoint struct {
	network string
	ip      net.IP
	port    int
}

func (a endpoint) overlaps(b endpoint) bool {
	return a.network == b.network && a.port == b.port && a.port != 0 && (a.ip.IsUnspecified() || b.ip.IsUnspecified() || a.ip.Equal(b.ip))
}

// A socket is one that the kernel lists as bound.
type socket struct {
	endpoint
	inode, uid uint64
}

// A process is known as far as this user may see it. The zero value is unknown.
type process struct {
	pid  int
	name string
}

func (p process) String() string {
	if p.pid == 0 {
		return "a process that this user cannot see"
	}
	return fmt.Sprintf("%s (process %d)", p.name, p.pid)
}

// checkPorts reads the kernel's tables. Binding a port, however briefly, could
// take it from a role that is starting.
func (e *exam) checkPorts(wanted []listener) {
	var claimed []endpoint
	for _, l := range wanted {
		if l.address == "" {
			continue
		}

		at, err := l.resolve()
		switch {
		case err != nil:
			e.fail("ports", err, "give HOST:PORT, with an address of this machine")
		case slices.ContainsFunc(claimed, at.overlaps):
			e.add("ports", Broken, fmt.Sprintf("%s %s is also another listener's", l.setting, l.address), "give each listener a port of its own")
		default:
			claimed = append(claimed, at)
			e.checkPort(l.setting+" "+l.address, at)
		}
	}
}

// resolve proves that the host is this machine's by binding a spare port there.
func (l listener) resolve() (endpoint, error) {
	host, service, err := net.SplitHostPort(l.address)
	if err != nil {
		return endpoint{}, fmt.Errorf("%s: %w", l.setting, err)
	}
	port, err := net.LookupPort(l.network, service)
	if err != nil {
		return endpoint{}, fmt.Errorf("%s: %w", l.setting, err)
	}

	spare, err := listen.TCP(l.setting, net.JoinHostPort(host, "0"))
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{network: l.network, ip: spare.Addr().(*net.TCPAddr).IP, port: port}, spare.Close()
}

func (e *exam) checkPort(name string, at endpoint) {
	bound, err := boundSockets(at.network)
	if err != nil {
		e.add("ports", Skipped, fmt.Sprintf("%s: cannot list the sockets: %v", name, err), "")
		return
	}

	taken := slices.IndexFunc(bound, func(s socket) bool { return s.overlaps(at) })
	if taken < 0 {
		e.checkFreePort(name, at.port)
		return
	}

	holder := socketHolders()[bound[taken].inode]
	switch running := privilegesOf(e.running); {
	case e.running != 0 && holder.pid == e.running:
		e.pass("ports", "%s is held by the running %s", name, e.role)
	case e.running != 0 && holder.pid == 0 && bound[taken].uid == running.uid:
		e.pass("ports", "%s is held by the running %s's user; root could tell by which process", name, e.role)
	default:
		e.add("ports", Broken, fmt.Sprintf("%s is held by %v", name, holder), "stop that program, or choose another port")
	}
}

func (e *exam) checkFreePort(name string, port int) {
	switch {
	case e.running != 0 && port != 0:
		e.add("ports", Warning, fmt.Sprintf("%s is free, though the %s is running", name, e.role), "restart it: addresses are read only at start")
	case port != 0 && port < firstUnprivilegedPort() && !privilegesOf(0).has(capNetBindService):
		e.add("ports", Broken, name+" is free, but needs CAP_NET_BIND_SERVICE", "choose a port above 1023, or grant that capability")
	case port != 0 && port < firstUnprivilegedPort() && e.serviceUser() != nil:
		e.add("ports", Warning, name+" is free, but needs CAP_NET_BIND_SERVICE", "unless the service has it, install the drop-in "+dropIns+"low-ports.conf")
	default:
		e.pass("ports", "%s is free", name)
	}
}
